about: "What a study of each size would give. A nested facet is counted within one level of its parent. The observed sizes are averages, whose product is one object's count of scores."
key: [kind, design]
columns:
  design: {type: text, about: "Its sizes, in words."}
  kind: {type: text, about: "`observed`, `cheapest` to reach the goal, the cheapest that `settles ranks`, or `grid`."}
  n_model: {type: number, about: "Models, where the target is the item."}
  n_item: {type: number, about: "Items."}
  n_subtask: {type: number, about: "Subtasks."}
  n_judge: {type: number, about: "Judges."}
  n_condition: {type: number, about: "Conditions."}
  n_trial: {type: number, about: "Trials, where they are a facet."}
  n_repeat: {type: number, about: "Scores that agree in every facet."}
  cost: {type: number, about: "For as many objects as were observed."}
  generalizability: {type: number, about: "Eρ², for rankings."}
  generalizability_low: {type: number, about: "The interval's lower end."}
  generalizability_high: {type: number, about: "Its upper end."}
  dependability: {type: number, about: "Φ, for thresholds."}
  dependability_low: {type: number, about: "The interval's lower end."}
  dependability_high: {type: number, about: "Its upper end."}
  ceiling: {type: number, about: "Eρ² with endless items, and the other facets as here."}
  ceiling_low: {type: number, about: "The interval's lower end."}
  ceiling_high: {type: number, about: "Its upper end."}
  relative_error: {type: number, about: "δ, a variance."}
  absolute_error: {type: number, about: "Δ, a variance."}
  meets_goal: {type: boolean, about: "Whether Eρ² reaches the goal."}
  detectable_gap: {type: number, about: "The gap in mean score that a rerun flips one time in twenty."}
  worst_flip: {type: number, about: "The chance of a flip for the closest neighbours."}
  unsettled_pairs: {type: integer, about: "The neighbours that are closer than the detectable gap."}
  settles_ranks: {type: boolean, about: "Whether there are none."}
