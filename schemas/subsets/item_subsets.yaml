about: "The items of each short form."
key: [size, item]
columns:
  size: {type: integer, about: "The form's length."}
  item: {type: text, about: "The item."}
  position: {type: integer, about: "From 1, in the order chosen."}
  weight: {type: number, about: "The share of the benchmark that it stands for. Null where the items were picked, and are no sample."}
