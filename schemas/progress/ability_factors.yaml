about: "How much each model attribute matters."
key: [factor]
columns:
  factor: {type: text, about: "The attribute, or `combination` for what is peculiar to a combination of them."}
  sd_points: {type: number, about: "The SD of its levels' effects, in points. Empty where other factors hide them all."}
  share: {type: number, about: "Its share of the variance of ability."}
  n_levels: {type: integer, about: "Its levels."}
