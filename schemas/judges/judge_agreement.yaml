about: "Each judge's single ratings against the mean of the (other) humans."
key: [judge]
columns:
  judge: {type: text, about: "The judge."}
  n_answers: {type: integer, about: "Those that both rated."}
  correlation: {type: number, about: "Pearson's."}
  correlation_low: {type: number, about: "The interval's lower end."}
  correlation_high: {type: number, about: "Its upper end."}
  concordance: {type: number, about: "Lin's, which on categories is quadratic-weighted kappa."}
  concordance_low: {type: number, about: "The interval's lower end."}
  concordance_high: {type: number, about: "Its upper end."}
  bias: {type: number, about: "Its rating less theirs."}
  bias_low: {type: number, about: "The interval's lower end."}
  bias_high: {type: number, about: "Its upper end."}
  mean_absolute_error: {type: number, about: "Of one rating."}
  model_spearman: {type: number, about: "Between the two rankings of the models."}
  hit_rate: {type: number, about: "The share of good answers that it passes. Good, and passing, are above the scale's middle."}
  false_alarm_rate: {type: number, about: "The share of the others that it passes."}
  d_prime: {type: number, about: "How well it tells them apart."}
  d_prime_low: {type: number, about: "The interval's lower end."}
  d_prime_high: {type: number, about: "Its upper end."}
  criterion: {type: number, about: "Positive is strict."}
  criterion_low: {type: number, about: "The interval's lower end."}
  criterion_high: {type: number, about: "Its upper end."}
  kappa: {type: number, about: "Cohen's, of passing and failing."}
  kappa_low: {type: number, about: "The interval's lower end."}
  kappa_high: {type: number, about: "Its upper end."}
  f1: {type: number, about: "Of its passes, as a search for the good answers."}
  f1_low: {type: number, about: "The interval's lower end."}
  f1_high: {type: number, about: "Its upper end."}
  mcc: {type: number, about: "Matthews' correlation of passing and failing."}
  mcc_low: {type: number, about: "The interval's lower end."}
  mcc_high: {type: number, about: "Its upper end."}
