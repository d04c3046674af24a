about: Whether each subtask or item keeps its parameters.
key: [grouped_by, item]
columns:
  grouped_by: {type: text, about: "How the models were divided: the fit's `cohort`."}
  item: {type: text, about: "The subtask or item."}
  difficulty: {type: number, about: "The cohorts' precision-weighted consensus."}
  discrimination: {type: number, about: "Likewise."}
  difficulty_range: {type: number, about: "The largest difference between two cohorts, in ability SDs."}
  log_discrimination_range: {type: number, about: "Likewise, in logs."}
  most_different_cohort: {type: text, about: "The cohort farthest from the consensus."}
  statistic: {type: number, about: "The cohorts' weighted sum of squares about the consensus."}
  null_statistic: {type: number, about: "Its mean with cohort labels shuffled."}
  p_value: {type: number, about: "Against all shuffles of the lineages between cohorts, worked out without a seed."}
  q_value: {type: number, about: "Benjamini-Hochberg, over the items."}
  drifted: {type: boolean, about: "The q-value is within the false-discovery rate, one of the ranges is 0.3 or more, and `p_value_without` is 0.05 or less."}
  anchor: {type: boolean, about: "Not drifted, not flat, and every cohort is within 0.3 of the consensus: fit to link future cohorts by."}
  most_influential: {type: text, about: "The three models or lineages that do the most for a difference."}
  p_value_without: {type: number, about: "The p-value when those are left out."}
  withheld: {type: boolean, about: "It would have drifted, but that rests on those few."}
  level: {type: text, about: "Whether `item` names a `subtask` or an `item`. Empty in earlier releases."}
