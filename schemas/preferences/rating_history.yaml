about: "Glicko-2 after each period in which a model played."
key: [period, model]
columns:
  period: {type: date, about: "Its first day, in UTC."}
  model: {type: text, about: "The model."}
  rating: {type: number, about: "On the Elo scale."}
  deviation: {type: number, about: "Its standard error."}
  volatility: {type: number, about: "How fast it seems to change."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  votes: {type: integer, about: "In the period."}
