about: "Whether a benchmark is saturated, and when it will be."
columns:
  benchmark: {type: text, about: "The benchmark, or the item of a table of totals."}
  n_models: {type: integer, about: "The models that ran it."}
  best_model: {type: text, about: "The one with the highest score."}
  best_score: {type: number, about: "That score, from 0 to 1."}
  as_of: {type: date, about: "The date of its newest model, from which the forecast starts."}
  headroom: {type: number, about: "The share of the scale above the best score."}
  n_tied: {type: integer, about: "The lineages that cannot be told from the top scorer, its own included. Empty for a published total."}
  verdict: {type: text, about: "`saturated`; `noisy`, where the best five are tied with room above them; or `open`."}
  saturated: {type: boolean, about: "At most 10% of the scale is left, or 25% on a reliable benchmark whose best five cannot be told apart."}
  saturates_on: {type: date, about: "When the best score is forecast to reach 90%, or since when it has been saturated."}
  earliest: {type: date, about: "The same at the fastest likely pace."}
  latest: {type: date, about: "The same at the slowest, if records go on being set."}
  pace: {type: number, about: "The logits that the best score gains in a year. Empty with under half a year of dates."}
  slowest_pace: {type: number, about: "The slowest likely pace."}
  fastest_pace: {type: number, about: "The fastest."}
  best_in_a_year: {type: number, about: "The best score that is forecast for a year after `as_of`."}
  n_backtests: {type: integer, about: "The earlier dates from which the forecast was tried."}
  days_ahead: {type: integer, about: "How far ahead it was tried."}
  error_of_forecast: {type: number, about: "Its mean absolute error there, as a share of the scale."}
  error_of_no_change: {type: number, about: "That of expecting no new record."}
  error_of_line: {type: number, about: "That of a straight line through the records."}
