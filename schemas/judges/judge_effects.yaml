about: "What one SD of a nuisance feature does to a judge."
key: [judge, feature]
columns:
  judge: {type: text, about: "The judge."}
  feature: {type: text, about: "The feature."}
  criterion_shift: {type: number, about: "In probits, among answers of equal human verdict. Negative makes it more lenient."}
  criterion_shift_low: {type: number, about: "The interval's lower end."}
  criterion_shift_high: {type: number, about: "Its upper end."}
  criterion_shift_p_value: {type: number, about: "Against no shift."}
  sensitivity_shift: {type: number, about: "The change in d′."}
  sensitivity_shift_low: {type: number, about: "The interval's lower end."}
  sensitivity_shift_high: {type: number, about: "Its upper end."}
  sensitivity_shift_p_value: {type: number, about: "Against no change."}
  auc_before: {type: number, about: "Of its ratings for the human verdict."}
  auc_after: {type: number, about: "With the features taken out, on held-out items."}
  hrm_shift: {type: number, about: "The change in its bias in the rater model, beside the humans or the mean judge."}
  hrm_shift_se: {type: number, about: "Its standard error."}
  hrm_shift_low: {type: number, about: "The interval's lower end."}
  hrm_shift_high: {type: number, about: "Its upper end."}
