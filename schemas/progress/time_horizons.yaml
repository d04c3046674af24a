about: "How long a person needs for the items that each model solves."
key: [model]
columns:
  model: {type: text, about: "The model."}
  minutes_50: {type: number, about: "The time at which it succeeds half of the time. Empty if that lies a thousandfold outside the items' times."}
  low: {type: number, about: "The lower end of the interval, for other subtasks and items like these."}
  high: {type: number, about: "Its upper end. Empty where there is none."}
  minutes_80: {type: number, about: "The time at which it succeeds 80% of the time."}
  extrapolated: {type: boolean, about: "`minutes_50` lies outside the items' times."}
  slope: {type: number, about: "The logits that its success changes by when the time doubles."}
  score: {type: number, about: "Its mean score, from 0 to 1."}
  shortest_item: {type: number, about: "The least of the items' times, in minutes."}
  longest_item: {type: number, about: "The greatest."}
  date: {type: date, about: "Its release, or else its submission."}
  on_frontier: {type: boolean, about: "It had the longest horizon on that date, among those in the trend."}
