about: Whether an item favours a group at equal overall score. Nulls mean that it could not be tested.
key: [grouped_by, reference, focal, item]
columns:
  grouped_by: {type: text, about: "How the models were divided: the fit's `cohort`."}
  reference: {type: text, about: "The reference group; `rest` is all other labelled models."}
  focal: {type: text, about: "The group under study."}
  item: {type: text, about: "The item."}
  delta: {type: number, about: "The effect on the ETS scale, 2.35 × the log odds ratio. Positive favours the focal group."}
  delta_se: {type: number, about: "Its standard error, clustered by lineage, given or inferred."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  p_value: {type: number, about: "Mantel-Haenszel for right/wrong scores; otherwise logistic."}
  q_value: {type: number, about: "Benjamini-Hochberg, within this comparison."}
  ets_class: {type: text, about: "`A` negligible, `B` moderate, `C` large."}
  flagged: {type: boolean, about: "The q-value is within the false-discovery rate, the size of delta is 1 or more, and no one lineage carries it."}
  logistic_delta: {type: number, about: "The uniform effect by logistic regression, on the same scale."}
  logistic_delta_se: {type: number, about: "Its standard error."}
  slope_difference: {type: number, about: "The focal group's extra logits for each SD of overall score."}
  slope_difference_se: {type: number, about: "Its standard error."}
  r2_change: {type: number, about: "Nagelkerke R² gained by both group terms. Under 0.035 is negligible, 0.070 is large."}
  p_uniform: {type: number, about: "Logistic test of a shift."}
  q_uniform: {type: number, about: "Its q-value."}
  p_nonuniform: {type: number, about: "Logistic test of a difference in slope."}
  q_nonuniform: {type: number, about: "Its q-value."}
  p_either: {type: number, about: "Logistic test of both together."}
  q_either: {type: number, about: "Its q-value."}
  most_influential: {type: text, about: "For a significant item, the model or lineage that adds most to its effect."}
  influence: {type: number, about: "The share of the effect that goes when that one is left out."}
