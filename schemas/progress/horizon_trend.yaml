about: "How fast the 50% time horizon doubles."
key: [series]
columns:
  series: {type: text, about: "`all` models, or the `frontier`: those that led when released."}
  doubling_days: {type: number, about: "The days that a doubling takes. Empty where it does not grow."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end. Empty where it may not be growing."}
  n_models: {type: integer, about: "The models on the line."}
  first_date: {type: date, about: "The date of the earliest."}
  last_date: {type: date, about: "The date of the latest."}
  first_minutes: {type: number, about: "The line's height on the first date."}
  last_minutes: {type: number, about: "Its height on the last."}
