about: "Each model's d′ for each subtype."
key: [model, subtype]
columns:
  model: {type: text, about: "The model."}
  subtype: {type: text, about: "The subtype."}
  sensitivity: {type: number, about: "d′."}
  sensitivity_low: {type: number, about: "Of its interval."}
  sensitivity_high: {type: number, about: "The same."}
