about: "Each new best score."
key: [date, model]
columns:
  benchmark: {type: text, about: "The benchmark, or the item of a table of totals."}
  date: {type: date, about: "The model's release, or else its submission."}
  model: {type: text, about: "The model that set the record."}
  best_score: {type: number, about: "Its score, from 0 to 1."}
