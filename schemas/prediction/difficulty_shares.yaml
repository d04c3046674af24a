about: "How much of the variance in difficulty each group of features explains."
key: [features]
columns:
  features: {type: text, about: "The group."}
  position: {type: integer, about: "The order in which it entered."}
  terms: {type: integer, about: "Its columns."}
  share: {type: number, about: "What it adds to those before it."}
  low: {type: number, about: "Of its interval."}
  high: {type: number, about: "The same."}
  p_value: {type: number, about: "Of the likelihood-ratio test."}
