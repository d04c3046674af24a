about: "What each level of a model attribute, such as a scaffold, adds to ability."
key: [factor, level]
columns:
  factor: {type: text, about: "The attribute."}
  level: {type: text, about: "Its value, or `per doubling` or `per unit` for a number."}
  effect: {type: number, about: "On the abilities' scale, against the mean of its component. Empty where other factors hide it."}
  low: {type: number, about: "The lower end of the interval, for more items like these."}
  high: {type: number, about: "Its upper end."}
  points: {type: number, about: "What it adds to these models' mean score, in hundredths of the scale."}
  points_low: {type: number, about: "The interval's lower end."}
  points_high: {type: number, about: "Its upper end."}
  n_models: {type: integer, about: "The models that have it."}
  component: {type: integer, about: "Levels can be compared only within one of these. 1 is the largest."}
