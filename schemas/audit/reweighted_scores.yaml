about: "Each model under each weighting. A model that lacks a weighted subtask has no score."
key: [scheme, model]
columns:
  scheme: {type: text, about: "`proportional`, `equal` or `custom`."}
  model: {type: text, about: "The model."}
  score: {type: number, about: "On the metric's scale."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  rank: {type: integer, about: "1 is best."}
  lead_share: {type: number, about: "The share of 1,000 random weightings in which it leads."}
