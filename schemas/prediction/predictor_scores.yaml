about: "The scorecard: each predictor on held-out cells, models and items."
key: [holdout, predictor]
columns:
  holdout: {type: text, about: "`cells`, `models` or `items`."}
  predictor: {type: text, about: "The predictor."}
  used: {type: boolean, about: "Whether it is the one in use."}
  cells: {type: integer, about: "Held-out cells scored."}
  log_loss: {type: number, about: "On them."}
  low: {type: number, about: "With errors clustered by what was held out."}
  high: {type: number, about: "The same."}
  brier: {type: number, about: "The mean squared error."}
  auc: {type: number, about: "For right/wrong scores."}
  auc_within_model: {type: number, about: "Among the pairs of one model's cells, so that knowing the strong models earns nothing."}
  calibration_error: {type: number, about: "The mean gap between prediction and score, over ten bins of equal count."}
  baseline: {type: text, about: "What it must beat. Empty for a baseline."}
  gain: {type: number, about: "The baseline's log loss less its own."}
  gain_low: {type: number, about: "Of its 95% interval."}
  gain_high: {type: number, about: "The same."}
  beats_baseline: {type: boolean, about: "Whether that interval lies above 0."}
  factors: {type: number, about: "In use, or for a tower active in each item."}
  paraphrase_gap: {type: number, about: "The mean gap between its predictions for a held-out item and a paraphrase."}
