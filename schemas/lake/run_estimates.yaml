about: What each run that chose its items as it went says of itself. The plain mean of its responses is no score.
columns:
  ingest_id: {type: text, about: "The ingest that read it."}
  file: {type: text, about: "The log."}
  benchmark: {type: text, about: "The benchmark's name."}
  metric: {type: text, about: "The metric that guided the run."}
  model: {type: text, about: "The model."}
  setup: {type: text, about: "As in `responses`. It starts with `items_chosen=`."}
  items_chosen: {type: text, about: "`adaptive` or `until-decided`."}
  n_items: {type: integer, about: "The items that count towards the estimate."}
  estimate: {type: number, about: "The score on the whole benchmark or, for `until-decided`, the difference from the baseline."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  verdict: {type: text, about: "For `until-decided`: `open`, `better`, `worse` or `equivalent`."}
