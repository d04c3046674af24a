about: "Pass rates corrected for a judge's errors."
key: [judge, model]
columns:
  judge: {type: text, about: "The judge."}
  model: {type: text, about: "The model."}
  pass_rate: {type: number, about: "By the judge."}
  corrected_rate: {type: number, about: "What the humans would give. Empty where the correction does not hold."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
