about: "Where the variance of one score comes from."
key: [component]
columns:
  component: {type: text, about: "`model`, `model:item` and so on, then `residual`. A nested facet's name leaves out what it is nested in."}
  variance: {type: number, about: "Clipped at zero. Empty if it is not identified."}
  share: {type: number, about: "Of the sum of the components."}
  low: {type: number, about: "The lower end of the interval, which is for other levels like these. On the logit scale it allows for an estimate that runs low."}
  high: {type: number, about: "Its upper end."}
  raw_variance: {type: number, about: "Henderson's estimate, unclipped."}
  freedom: {type: number, about: "Its degrees of freedom."}
  identified: {type: boolean, about: "Whether the design can tell it from the others."}
  note: {type: text, about: "Why it cannot."}
  scale: {type: text, about: "`observed` or `logit`."}
