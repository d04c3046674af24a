about: "The evidence for each factor."
columns:
  factor: {type: integer, about: "From 1."}
  eigenvalue: {type: number, about: "Of the items' correlations."}
  permuted: {type: number, about: "Its 95th percentile with the columns shuffled."}
  one_factor: {type: number, about: "Its 95th percentile in data simulated from one factor."}
  above_nulls: {type: boolean, about: "It and those before it exceed both."}
  holdout_loss: {type: number, about: "Log loss on held-out cells with this many factors."}
  kept: {type: boolean, about: "It is above the nulls and lowers that loss."}
