about: "The same from each judge's votes, where there are 2 to 20 judges."
columns:
  judge: {type: text, about: "The judge."}
  model: {type: text, about: "The model."}
  strength: {type: number, about: "In logits. Strengths sum to zero within a component."}
  se: {type: number, about: "Its standard error."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  rank: {type: integer, about: "Within its component. 1 is best."}
  rank_low: {type: integer, about: "The best rank that the votes allow."}
  rank_high: {type: integer, about: "The worst."}
  tier: {type: integer, about: "Models of one tier are not clearly below its leader."}
  elo: {type: number, about: "1500 + 173.72 × strength."}
  elo_low: {type: number, about: "The interval's lower end."}
  elo_high: {type: number, about: "Its upper end."}
  wins: {type: integer, about: "Its wins."}
  losses: {type: integer, about: "Its losses."}
  ties: {type: integer, about: "Its ties."}
  component: {type: integer, about: "Its group of models joined by votes. 1 is the largest."}
  flag: {type: text, about: "Any of: unbeaten, winless, one-sided, rarely seen, disconnected."}
  flagged: {type: boolean, about: "Whether it has a flag."}
