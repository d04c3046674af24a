about: "Each benchmark's curve on the capability index."
columns:
  benchmark: {type: text, about: "The benchmark, or the item of a table of totals."}
  difficulty: {type: number, about: "The capability that scores half-way between chance and the top. Empty where stronger models do not clearly do better."}
  discrimination: {type: number, about: "The logits that a unit of capability adds."}
  chance: {type: number, about: "The score that guessing earns, where one was given."}
  n_models: {type: integer, about: "The models that ran it."}
  best_score: {type: number, about: "The best of their scores, from 0 to 1."}
