about: "Items that load alike."
columns:
  item: {type: text, about: "The item."}
  cluster: {type: integer, about: "From 1, the largest."}
