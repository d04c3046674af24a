about: "Items that are described but have no responses."
key: [item]
columns:
  item: {type: text, about: "The item."}
  pass_rate: {type: number, about: "Its predicted mean score over the models."}
  low: {type: number, about: "From the errors on held-out items."}
  high: {type: number, about: "The same."}
