about: "Each model's score and rank before and after the verdicts, a rule and weights."
key: [model]
columns:
  model: {type: text, about: "The model."}
  before: {type: number, about: "Its mean score in the original edition, on the metric's own scale."}
  after: {type: number, about: "The same afterwards."}
  change: {type: number, about: "The difference."}
  low: {type: number, about: "The lower end of its interval, for more items like these."}
  high: {type: number, about: "Its upper end."}
  exceeds_noise: {type: boolean, about: "That interval leaves out 0."}
  random_change_low: {type: number, about: "The lower end of the 95% range of the change, if as many items were dropped or weighted at random."}
  random_change_high: {type: number, about: "Its upper end."}
  change_beyond_random: {type: boolean, about: "The change lies outside that range."}
  rank_before: {type: integer, about: "1 is best."}
  rank_after: {type: integer, about: "The same afterwards."}
  random_rank_low: {type: integer, about: "The best rank in the 95% range at random."}
  random_rank_high: {type: integer, about: "The worst."}
  rank_beyond_random: {type: boolean, about: "The new rank lies outside that range."}
  scale_width: {type: number, about: "The scale's maximum less its minimum. A point is a hundredth of it."}
