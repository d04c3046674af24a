about: "Each model in each skill."
key: [model, skill]
columns:
  model: {type: text, about: "The model."}
  skill: {type: text, about: "A subtask or tag."}
  edge: {type: number, about: "How far its logits on these items exceed what its overall level predicts."}
  se: {type: number, about: "Its standard error."}
  low: {type: number, about: "Of its interval."}
  high: {type: number, about: "The same."}
  expected_score: {type: number, about: "On the skill's items."}
  score_low: {type: number, about: "Of that score's interval."}
  score_high: {type: number, about: "The same."}
  n_items: {type: integer, about: "Those that it met."}
