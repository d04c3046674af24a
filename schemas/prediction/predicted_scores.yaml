about: "Each model's mean prediction over all the items."
key: [model]
columns:
  model: {type: text, about: "The model."}
  component: {type: integer, about: "Ranks hold only within one."}
  predicted_score: {type: number, about: "On the metric's scale."}
  low: {type: number, about: "Taking its items as a random draw."}
  high: {type: number, about: "The same."}
  rank: {type: integer, about: "By that score."}
  observed_score: {type: number, about: "Its plain average."}
  n_items: {type: integer, about: "Items that it met."}
