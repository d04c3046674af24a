about: "Hard items against luck, where items were tried more than once."
key: [model, condition]
columns:
  model: {type: text, about: "The model."}
  condition: {type: text, about: "The condition, such as a temperature."}
  n_items: {type: integer, about: "Its items."}
  trials: {type: number, about: "Of each, on average."}
  mean_score: {type: number, about: "Its mean."}
  between: {type: number, about: "The variance of items' true means."}
  within: {type: number, about: "The variance of trials of one item."}
  correlation: {type: number, about: "Between two trials of one item."}
  correlation_low: {type: number, about: "The interval's lower end."}
  correlation_high: {type: number, about: "Its upper end."}
  cheapest_repeats: {type: number, about: "The trials of each item that give the least error for a budget."}
  temperature: {type: number, about: "Where the condition names one."}
  information_share: {type: number, about: "φ: `correlation` over that at temperature 0, or over 1 if that is unknown. The definition is our reading."}
  k_star: {type: integer, about: "The samples worth drawing: 1 / φ, rounded up."}
  k_star_low: {type: integer, about: "The interval's lower end."}
  k_star_high: {type: integer, about: "Its upper end. Empty if it has none."}
  samples_to_match: {type: integer, about: "The samples whose mean is as steady as one at temperature 0. Empty if no number is."}
