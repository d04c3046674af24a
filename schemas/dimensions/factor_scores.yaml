about: "Each model on each factor. Do not rank by these."
key: [model, factor]
columns:
  model: {type: text, about: "The model."}
  factor: {type: integer, about: "From 1."}
  score: {type: number, about: "In SDs."}
  subscore: {type: number, about: "Its mean score on the factor's highest-loading items, up to 100."}
