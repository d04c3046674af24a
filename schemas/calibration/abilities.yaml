about: Each model's ability.
key: [model]
columns:
  model: {type: text, about: "The model."}
  theta: {type: number, about: "Ability. These models have mean 0, and SD 1 except in a Rasch fit."}
  se: {type: number, about: "Its standard error, for more items of these same subtasks."}
  low: {type: number, about: "The lower end of that 95% interval."}
  high: {type: number, about: "Its upper end."}
  subtask_se: {type: number, about: "The standard error had the benchmark other subtasks like these, where `se` is for more items of the same subtasks. Null without two subtasks."}
  subtask_low: {type: number, about: "The lower end of the interval for other subtasks."}
  subtask_high: {type: number, about: "Its upper end."}
  rank: {type: integer, about: "By theta. 1 is best, within the component."}
  rank_low: {type: integer, about: "The best rank that it could hold on more items like these, at 95%. From paired tests, corrected over its comparisons with the rest of its component."}
  rank_high: {type: integer, about: "The worst."}
  tier: {type: integer, about: "Every model of a tier is clearly ahead of every model of a later one. A crowded field is one tier, so see `tied_with_leader`."}
  tied_with_leader: {type: boolean, about: "It is not clearly behind its component's first model. True of that model too."}
  leader_p_value: {type: number, about: "Of its test against the leader, uncorrected, as `compare` gives it."}
  leader_p_needed: {type: number, about: "What that p-value must not exceed for the two to be apart, after Holm's correction."}
  leader_test: {type: text, about: "`McNemar` or `paired t` on the items that both met, or `abilities` where those are too few."}
  leader_gap: {type: number, about: "By how much the leader's mean score on those items is better. Negative where it is worse."}
  leader_shared_items: {type: integer, about: "The items that both met."}
  score_rank: {type: integer, about: "Its rank by `observed_score`, within the component."}
  observed_score: {type: number, about: "The plain mean on the items that the model met."}
  expected_score: {type: number, about: "The fitted mean on all items."}
  n_items: {type: integer, about: "The items that it met."}
  component: {type: integer, about: "Models in different components share no items and cannot be compared."}
