about: Each model's plain score on the items that it met.
key: [model]
columns:
  model: {type: text, about: "The model."}
  n_items: {type: integer, about: "The items that it met."}
  score: {type: number, about: "Its mean, on the metric's own scale."}
  low: {type: number, about: "The lower end of the interval for more items like these."}
  high: {type: number, about: "Its upper end."}
  scale_width: {type: number, about: "The scale's maximum less its minimum. A point is a hundredth of it."}
  rank: {type: integer, about: "By `score`, where 1 is best. Empty, like the next six, unless every model met 98% of the items."}
  rank_low: {type: integer, about: "The best rank that the data allow, corrected over its comparisons with the other models."}
  rank_high: {type: integer, about: "The worst."}
  tier: {type: integer, about: "Every model of a tier is clearly ahead of every model of a later one. A crowded field is one tier, so see `tied_with_leader`."}
  tied_with_leader: {type: boolean, about: "It is not clearly behind the first model. True of that model too."}
  leader_p_value: {type: number, about: "Of its difference from the leader, uncorrected."}
  leader_p_needed: {type: number, about: "What that p-value must not exceed for the two to be apart, after Holm's correction."}
