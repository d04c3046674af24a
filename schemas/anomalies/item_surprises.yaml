about: "Each item's most surprising response."
key: [item]
columns:
  item: {type: text, about: "The item."}
  model: {type: text, about: "The model that gave it."}
  surprise: {type: number, about: "Its standardised residual."}
