about: "One ability from every source, and each source's own."
key: [model]
columns:
  model: {type: text, about: "The model."}
  theta: {type: number, about: "The joint ability."}
  se: {type: number, about: "From resampling items and prompts."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  rank: {type: integer, about: "1 is best."}
  rank_low: {type: integer, about: "The best rank that the data allow, corrected over its comparisons with the other models."}
  rank_high: {type: integer, about: "The worst."}
  tier: {type: integer, about: "Every model of a tier is clearly ahead of every model of a later one. A crowded field is one tier, so see `tied_with_leader`."}
  tied_with_leader: {type: boolean, about: "It is not clearly behind the first model. True of that model too."}
  leader_p_value: {type: number, about: "Of its difference from the leader, uncorrected."}
  leader_p_needed: {type: number, about: "What that p-value must not exceed for the two to be apart, after Holm's correction."}
  static_theta: {type: number, about: "From right/wrong scores alone."}
  static_rank: {type: integer, about: "The rank by that."}
  rewards_theta: {type: number, about: "From rewards alone."}
  rewards_rank: {type: integer, about: "The rank by that."}
  battles_theta: {type: number, about: "From battles alone."}
  battles_rank: {type: integer, about: "The rank by that."}
