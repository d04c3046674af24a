about: Whether each subtask or item keeps its parameters.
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
  p_value: {type: number, about: "From the shuffles."}
  q_value: {type: number, about: "Benjamini-Hochberg, over the items."}
  drifted: {type: boolean, about: "The q-value is within the false-discovery rate and one of the ranges is 0.3 or more."}
  anchor: {type: boolean, about: "Not drifted, not flat, and every cohort is within 0.3 of the consensus: fit to link future cohorts by."}
