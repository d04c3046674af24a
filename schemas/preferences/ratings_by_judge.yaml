about: "The same from each judge's votes, where there are 2 to 20 judges."
key: [judge, model]
columns:
  judge: {type: text, about: "The judge."}
  model: {type: text, about: "The model."}
  strength: {type: number, about: "In logits. Strengths sum to zero within a component."}
  se: {type: number, about: "Its standard error."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  rank: {type: integer, about: "Within its component. 1 is best."}
  rank_low: {type: integer, about: "The best rank that the votes allow, corrected over its comparisons with the other models."}
  rank_high: {type: integer, about: "The worst."}
  tier: {type: integer, about: "Every model of a tier is clearly ahead of every model of a later one. A crowded field is one tier, so see `tied_with_leader`."}
  tied_with_leader: {type: boolean, about: "It is not clearly behind the first model. True of that model too."}
  leader_p_value: {type: number, about: "Of its difference from the leader, uncorrected."}
  leader_p_needed: {type: number, about: "What that p-value must not exceed for the two to be apart, after Holm's correction."}
  elo: {type: number, about: "1500 + 173.72 × strength."}
  elo_low: {type: number, about: "The interval's lower end."}
  elo_high: {type: number, about: "Its upper end."}
  wins: {type: integer, about: "Its wins."}
  losses: {type: integer, about: "Its losses."}
  ties: {type: integer, about: "Its ties."}
  component: {type: integer, about: "Its group of models joined by votes. 1 is the largest."}
  flag: {type: text, about: "Any of: unbeaten, winless, one-sided, rarely seen, disconnected."}
  flagged: {type: boolean, about: "Whether it has a flag."}
