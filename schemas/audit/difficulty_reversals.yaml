about: "Among the best 100 models, the pairs whose order may depend on the mix of difficulties."
key: [model, other]
columns:
  model: {type: text, about: "The one ahead."}
  other: {type: text, about: "The one behind."}
  gap: {type: number, about: "Its lead."}
  bound: {type: number, about: "The most by which the mismatch could have moved that: DDM times the steepest slope of the difference of their curves."}
  even_gap: {type: number, about: "Its lead at even difficulty."}
  even_gap_se: {type: number, about: "The standard error of that."}
  reversible: {type: boolean, about: "The lead is within the bound."}
  reversed: {type: boolean, about: "The other is ahead at even difficulty, if only by noise."}
