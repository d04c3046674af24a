about: Whether the plain average is safe to rank by.
columns:
  verdict: {type: text, about: "`safe`, `unsafe` (lead with `dr`) or `disconnected` (no joint ranking)."}
  reason: {type: text, about: "In words."}
  largest_exposure_bias: {type: number, about: "Over the models."}
  models_beyond_error: {type: integer, about: "Models whose exposure bias exceeds their mean's standard error."}
  pairs_reordered: {type: integer, about: "Pairs of models that swap places once exposure bias is removed."}
  average_rank_recovery: {type: number, about: "Spearman's correlation of the plain average with the truth, simulated under the real gaps."}
  irt_rank_recovery: {type: number, about: "That of the item response model. The simulation assumes it, and so favours it."}
