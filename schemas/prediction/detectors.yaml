about: "Each model on a detection task, in probits."
key: [model]
columns:
  model: {type: text, about: "The model."}
  sensitivity: {type: number, about: "d′, averaged over subtypes."}
  sensitivity_low: {type: number, about: "Of its interval."}
  sensitivity_high: {type: number, about: "The same."}
  criterion: {type: number, about: "Higher is slower to flag."}
  criterion_low: {type: number, about: "Of its interval."}
  criterion_high: {type: number, about: "The same."}
  cascade: {type: number, about: "The rise in false flags when another subtype is present. Empty unless that family is chosen."}
  cascade_low: {type: number, about: "Of its interval."}
  cascade_high: {type: number, about: "The same."}
