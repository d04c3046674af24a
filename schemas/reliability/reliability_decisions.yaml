about: "Five decisions."
key: [decision]
columns:
  decision: {type: integer, about: "1 to 5."}
  question: {type: text, about: "What is decided."}
  measure: {type: text, about: "What the estimate is."}
  verdict: {type: text, about: "It rests on the interval. `unknown` where the design cannot say."}
  action: {type: text, about: "What to do."}
  estimate: {type: number, about: "The measure."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
