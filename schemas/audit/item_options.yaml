about: "Who chose each option."
key: [item, answer]
columns:
  item: {type: text, about: "The item."}
  answer: {type: text, about: "The option."}
  is_key: {type: boolean, about: "It is scored as right."}
  n_models: {type: integer, about: "The models that chose it."}
  share: {type: number, about: "Their share."}
  mean_ability: {type: number, about: "Their mean ability, in SDs."}
