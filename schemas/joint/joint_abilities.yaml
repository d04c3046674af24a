about: "One ability from every source, and each source's own."
columns:
  model: {type: text, about: "The model."}
  theta: {type: number, about: "The joint ability."}
  se: {type: number, about: "From resampling items and prompts."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  rank: {type: integer, about: "1 is best."}
  rank_low: {type: integer, about: "The best rank that the data allow."}
  rank_high: {type: integer, about: "The worst."}
  tier: {type: integer, about: "Models of one tier are not clearly below its leader."}
  static_theta: {type: number, about: "From right/wrong scores alone."}
  static_rank: {type: integer, about: "The rank by that."}
  rewards_theta: {type: number, about: "From rewards alone."}
  rewards_rank: {type: integer, about: "The rank by that."}
  battles_theta: {type: number, about: "From battles alone."}
  battles_rank: {type: integer, about: "The rank by that."}
