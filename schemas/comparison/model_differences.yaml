about: The paired difference of every two models, where a benchmark has ten or fewer.
key: [model_a, model_b]
columns:
  model_a: {type: text, about: "The model with the worse mean."}
  model_b: {type: text, about: "The model with the better mean."}
  n_items: {type: integer, about: "The items that both met."}
  difference: {type: number, about: "The mean of `model_b` less that of `model_a`, on those items."}
  low: {type: number, about: "The lower end of the interval for more items like these, uncorrected."}
  high: {type: number, about: "Its upper end."}
  p_value: {type: number, about: "Of the paired test, uncorrected."}
  apart: {type: boolean, about: "The difference is real, after the leaderboard's correction for the number of pairs."}
