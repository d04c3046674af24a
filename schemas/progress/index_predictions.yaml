about: "Every model's score on every benchmark of the index, from 0 to 1."
key: [model]
columns:
  model: {type: text, about: "The model."}
  benchmark: {type: text, about: "The benchmark, or the item of a table of totals."}
  observed: {type: number, about: "Its score, where it ran."}
  predicted: {type: number, about: "The score to expect. Where it ran, this has seen the answer."}
  low: {type: number, about: "The lower end of the interval for the score itself."}
  high: {type: number, about: "Its upper end."}
