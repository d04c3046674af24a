about: "For each kind of claim that the analyses make, what was stated and what was observed on this benchmark's own data."
key: [analysis, claim, split]
columns:
  analysis: {type: text, about: "The analysis that makes the claim."}
  claim: {type: text, about: "What is claimed, such as that a short form's intervals cover."}
  split: {type: text, about: "What was hidden to test it, such as the `strongest` models."}
  stated: {type: number, about: "The figure that is claimed."}
  observed: {type: number, about: "The figure that was found. Empty where the data allow no test."}
  low: {type: number, about: "The lower end of its 95% interval."}
  high: {type: number, about: "The upper end."}
  tolerated: {type: number, about: "The worst figure that still counts as keeping the claim."}
  n: {type: integer, about: "The independent cases behind it, such as lineages or runs."}
  holds: {type: boolean, about: "Whether the claim held. Empty where there are too few cases to tell."}
  note: {type: text, about: "What was observed, in a sentence, or what data a test would need."}
