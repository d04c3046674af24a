about: "Forecasts of the best score that were made from earlier models alone. Scores run from 0 to 1."
key: [made_on, days_ahead]
columns:
  benchmark: {type: text, about: "The benchmark, or the item of a table of totals."}
  made_on: {type: date, about: "The last date whose models the forecast saw."}
  days_ahead: {type: integer, about: "How far ahead it looked."}
  observed: {type: number, about: "The best score by then."}
  forecast: {type: number, about: "The forecast of it."}
  low: {type: number, about: "The forecast at the slowest likely pace."}
  high: {type: number, about: "The forecast at the fastest."}
  no_change: {type: number, about: "The best score when it was made."}
  line: {type: number, about: "The forecast of a straight line through the records."}
