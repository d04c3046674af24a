about: Each model's ability.
columns:
  model: {type: text, about: "The model."}
  theta: {type: number, about: "Ability. These models have mean 0, and SD 1 except in a Rasch fit."}
  se: {type: number, about: "Its standard error."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  subtask_se: {type: number, about: "The standard error had the benchmark other subtasks like these, where `se` is for more items of the same subtasks. Null without two subtasks."}
  subtask_low: {type: number, about: "The lower end of the interval for other subtasks."}
  subtask_high: {type: number, about: "Its upper end."}
  rank: {type: integer, about: "1 is best, within the component."}
  rank_low: {type: integer, about: "The best rank that the data allow."}
  rank_high: {type: integer, about: "The worst."}
  tier: {type: integer, about: "Models in one tier cannot be told apart from its leader."}
  observed_score: {type: number, about: "The plain mean on the items that the model met."}
  expected_score: {type: number, about: "The fitted mean on all items."}
  n_items: {type: integer, about: "The items that it met."}
  component: {type: integer, about: "Models in different components share no items and cannot be compared."}
