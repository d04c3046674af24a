about: "The evidence for each factor."
key: [factor]
columns:
  factor: {type: integer, about: "From 1."}
  eigenvalue: {type: number, about: "Of the items' correlations."}
  permuted: {type: number, about: "Its 95th percentile with the columns shuffled."}
  one_factor: {type: number, about: "Its 95th percentile in data simulated from one factor."}
  above_nulls: {type: boolean, about: "It and those before it exceed both."}
  holdout_loss: {type: number, about: "Log loss on held-out cells with this many factors."}
  kept: {type: boolean, about: "It is above the nulls and clearly lowers that loss."}
  undecided: {type: boolean, about: "It is above the nulls and not kept, but may lower that loss."}
  gain: {type: number, about: "How far that loss lies below the loss with one factor fewer."}
  gain_low: {type: number, about: "The lower end of its 95% interval, for more lineages or more items like these."}
  gain_high: {type: number, about: "Its upper end."}
  most_influential: {type: text, about: "The model whose held-out cells gained most from this factor."}
