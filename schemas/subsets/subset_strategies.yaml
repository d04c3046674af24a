about: "Each way of choosing items, on models held out from the choice."
key: [size, strategy]
columns:
  size: {type: integer, about: "The form's length."}
  strategy: {type: text, about: "The strategy. `random, plain mean` is the baseline."}
  chosen: {type: boolean, about: "It gave the stored form."}
  mean_error: {type: number, about: "The mean absolute error of the estimated full score."}
  mean_error_se: {type: number, about: "Its standard error."}
  error_ratio: {type: number, about: "That error over the baseline's."}
  spearman: {type: number, about: "Rank correlation with the full score."}
  kendall: {type: number, about: "Kendall's tau."}
  top_five: {type: number, about: "The share of the best five that it puts in the top five."}
  margin: {type: number, about: "Half the width of a 95% interval in the middle of the scale."}
  linear_share: {type: number, about: "The linear estimate's weight beside the item response one."}
  mean_share: {type: number, about: "The weight of the form's own mean beside those two, for a model well inside the panel."}
