about: "Correlations between measures. Traits are a suite's benchmarks, or else subtasks; methods are judges."
key: [trait_a, method_a, trait_b, method_b]
columns:
  trait_a: {type: text, about: "The first measure's trait."}
  method_a: {type: text, about: "Its method."}
  trait_b: {type: text, about: "The second's trait."}
  method_b: {type: text, about: "Its method."}
  kind: {type: text, about: "`convergent` (one trait), `same method` or `discriminant` (neither shared)."}
  n_models: {type: integer, about: "The models that have both."}
  r: {type: number, about: "Pearson's correlation of their scores."}
  low: {type: number, about: "The lower end of its 95% interval, for more lineages like these on the same items."}
  high: {type: number, about: "Its upper end."}
  disattenuated: {type: number, about: "Corrected for both measures' unreliability."}
  partial: {type: number, about: "Given the mean of the other traits."}
