about: "A straight line through the capability index by date."
key: [series]
columns:
  series: {type: text, about: "`all` models, or the `frontier`: those that led when released."}
  per_year: {type: number, about: "The capability gained in a year."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  points_per_year: {type: number, about: "The same in points, on a typical benchmark at the middle of its range."}
  n_models: {type: integer, about: "The models on the line."}
  first_date: {type: date, about: "The date of the earliest."}
  last_date: {type: date, about: "The date of the latest."}
  first_value: {type: number, about: "The line's height on the first date."}
  last_value: {type: number, about: "Its height on the last."}
