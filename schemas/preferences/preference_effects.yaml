about: "What sways a vote besides strength."
key: [judge, effect]
columns:
  judge: {type: text, about: "Empty for all the judges together."}
  effect: {type: text, about: "`position`, a style feature, or `tie`."}
  estimate: {type: number, about: "In logits: for being shown first, or for one SD of the feature. For `tie`, the log of Davidson's ν."}
  se: {type: number, about: "Its standard error."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  p_value: {type: number, about: "Against no effect."}
  controlled: {type: boolean, about: "Whether the ratings allow for it."}
