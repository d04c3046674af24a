about: How well two cohorts agree on the order of the subtasks or items.
key: [grouped_by, cohort_a, cohort_b]
columns:
  grouped_by: {type: text, about: "How the models were divided: the fit's `cohort`."}
  cohort_a: {type: text, about: "One cohort."}
  cohort_b: {type: text, about: "The other."}
  rho_difficulty: {type: number, about: "Spearman's correlation of their difficulties."}
  rho_discrimination: {type: number, about: "That of their discriminations."}
  dissociation: {type: number, about: "The first less the second."}
  null_dissociation: {type: number, about: "Its mean with cohort labels shuffled. Noise alone moves it from zero, either way."}
  null_low: {type: number, about: "The 2.5% point of the shuffled values."}
  null_high: {type: number, about: "The 97.5% point."}
  p_value: {type: number, about: "The share of shuffles with as large a dissociation."}
  q_value: {type: number, about: "Benjamini-Hochberg, over the pairs."}
  score_difference: {type: number, about: "The mean score of `cohort_b` less that of `cohort_a`: did it improve?"}
  score_low: {type: number, about: "The lower end of its interval, for other lineages like these."}
  score_high: {type: number, about: "The upper end."}
