about: Each cohort's place on the common scale.
key: [grouped_by, cohort]
columns:
  grouped_by: {type: text, about: "How the models were divided: the fit's `cohort`."}
  cohort: {type: text, about: "The cohort."}
  n_models: {type: integer, about: "Its models."}
  mean_theta: {type: number, about: "Their mean ability."}
  low: {type: number, about: "The lower end of its interval, for other lineages like these, with the link's error."}
  high: {type: number, about: "The upper end."}
  sd_theta: {type: number, about: "The SD of their abilities."}
  converged: {type: boolean, about: "Whether its fit settled."}
  effective_models: {type: number, about: "How many independent models its lineages are worth."}
  mean_score: {type: number, about: "Their mean score on the compared items."}
  score_low: {type: number, about: "The lower end of its interval, for other lineages like these."}
  score_high: {type: number, about: "The upper end."}
