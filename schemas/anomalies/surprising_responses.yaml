about: "Successes that had under a 5% chance, up to 10,000. A lucky guess looks the same as a leak."
key: [model, item]
columns:
  model: {type: text, about: "The model."}
  item: {type: text, about: "The item."}
  expected: {type: number, about: "The chance of success, from items calibrated without this model."}
  surprise: {type: number, about: "The standardised residual."}
