about: "Whether the skill labels carry signal."
columns:
  skills: {type: integer, about: "Their number."}
  statistic: {type: number, about: "The mean squared standardised residual of a model in a skill."}
  shuffled: {type: number, about: "Its mean with the labels shuffled."}
  p_value: {type: number, about: "Of the permutation test."}
