about: Two groups fitted together, sharing more or fewer item parameters.
key: [grouped_by, reference, focal, level]
columns:
  grouped_by: {type: text, about: "How the models were divided: the fit's `cohort`."}
  reference: {type: text, about: "The reference group; `rest` is all other labelled models."}
  focal: {type: text, about: "The group under study."}
  level: {type: text, about: "`configural` shares nothing, `metric` slopes, `scalar` slopes and intercepts, `partial` all but flagged items."}
  log_likelihood: {type: number, about: "Marginal."}
  n_parameters: {type: integer, about: "Free parameters."}
  bic: {type: number, about: "The Bayesian information criterion."}
  chi_square: {type: number, about: "The likelihood ratio: metric and partial against configural, scalar against metric."}
  df: {type: integer, about: "Its degrees of freedom."}
  p_value: {type: number, about: "Null where the chi-square would mislead: with lineages, with few models for the items, and for partial."}
  holdout_loss: {type: number, about: "Negative log-likelihood for each response of held-out models. Lower is better."}
  holdout_excess_se: {type: number, about: "The standard error of its excess over the best level's."}
  focal_mean: {type: number, about: "The focal group's mean ability, where the level identifies it; otherwise 0."}
  focal_sd: {type: number, about: "Its SD, where identified; otherwise 1."}
