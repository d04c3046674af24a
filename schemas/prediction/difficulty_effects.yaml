about: "Each feature's effect on difficulty."
key: [attribute, term]
columns:
  attribute: {type: text, about: "The column of `items`."}
  term: {type: text, about: "A level, against the commonest; a tag; or one unit of a number."}
  effect: {type: number, about: "In logits. Above 0 is harder."}
  se: {type: number, about: "Its standard error."}
  low: {type: number, about: "Of its interval."}
  high: {type: number, about: "The same."}
  p_value: {type: number, about: "Unadjusted."}
