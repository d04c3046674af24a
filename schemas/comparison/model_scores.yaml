about: Each model's plain score on the items that it met.
columns:
  model: {type: text, about: "The model."}
  n_items: {type: integer, about: "The items that it met."}
  score: {type: number, about: "Its mean, on the metric's own scale."}
  low: {type: number, about: "The lower end of the interval for more items like these."}
  high: {type: number, about: "Its upper end."}
  scale_width: {type: number, about: "The scale's maximum less its minimum. A point is a hundredth of it."}
