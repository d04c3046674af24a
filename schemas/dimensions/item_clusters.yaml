about: "Items that load alike."
key: [item]
columns:
  item: {type: text, about: "The item."}
  cluster: {type: integer, about: "From 1, the largest."}
