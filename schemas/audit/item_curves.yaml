about: "Empirical item curves."
key: [item, bin]
columns:
  item: {type: text, about: "The item."}
  bin: {type: integer, about: "One of six equal-sized bins of the rest score, from the weakest."}
  n_models: {type: integer, about: "The models in the bin."}
  pass_rate: {type: number, about: "Their mean score."}
