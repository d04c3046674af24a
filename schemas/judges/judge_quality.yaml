about: "Each judge against what the judges agree on."
key: [judge]
columns:
  judge: {type: text, about: "The judge."}
  human: {type: boolean, about: "Whether it is trusted."}
  n_ratings: {type: integer, about: "Its ratings."}
  severity: {type: number, about: "How much lower it rates than the humans or, with none, than the mean judge."}
  severity_se: {type: number, about: "Its standard error."}
  severity_low: {type: number, about: "The interval's lower end."}
  severity_high: {type: number, about: "Its upper end."}
  noise: {type: number, about: "The SD of one rating about what the consensus predicts."}
  noise_se: {type: number, about: "Its standard error."}
  noise_low: {type: number, about: "The interval's lower end."}
  noise_high: {type: number, about: "Its upper end."}
  sensitivity: {type: number, about: "How far its rating moves with quality. The mean judge has 1."}
  sensitivity_se: {type: number, about: "Its standard error."}
  sensitivity_low: {type: number, about: "The interval's lower end."}
  sensitivity_high: {type: number, about: "Its upper end."}
  reliability: {type: number, about: "The share of one rating's variance that is quality."}
  reliability_se: {type: number, about: "Its standard error."}
  reliability_low: {type: number, about: "The interval's lower end."}
  reliability_high: {type: number, about: "Its upper end."}
  self_preference: {type: number, about: "What it adds to answers by its own model or family."}
  self_preference_se: {type: number, about: "Its standard error."}
  self_preference_low: {type: number, about: "The interval's lower end."}
  self_preference_high: {type: number, about: "Its upper end."}
  repeat_noise: {type: number, about: "The SD of its own ratings of one answer, across conditions."}
  hrm_bias: {type: number, about: "In the rater model, in categories. Positive is lenient."}
  hrm_bias_se: {type: number, about: "Its standard error."}
  hrm_bias_low: {type: number, about: "The interval's lower end."}
  hrm_bias_high: {type: number, about: "Its upper end."}
  hrm_noise: {type: number, about: "In the rater model: ψ."}
  hrm_noise_se: {type: number, about: "Its standard error."}
  hrm_noise_low: {type: number, about: "The interval's lower end."}
  hrm_noise_high: {type: number, about: "Its upper end."}
  solver_score: {type: number, about: "Its mean rating by the other judges, where it is also a model."}
