about: "A prediction for each cell with no response."
key: [model, item]
columns:
  model: {type: text, about: "The model."}
  item: {type: text, about: "The item."}
  predicted: {type: number, about: "The expected score."}
  new_item: {type: boolean, about: "Whether no model has met the item."}
