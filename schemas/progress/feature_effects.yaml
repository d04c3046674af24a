about: "Whether a group of models does better on one kind of item than its ability predicts."
key: [factor, level, feature, value]
columns:
  factor: {type: text, about: "The model attribute."}
  level: {type: text, about: "The value that the group shares."}
  feature: {type: text, about: "The item attribute."}
  value: {type: text, about: "The value that the items share."}
  n_models: {type: integer, about: "The models in the group."}
  n_items: {type: integer, about: "The items of that kind."}
  points: {type: number, about: "The group's lead over other models of its ability on those items, less its lead on the rest."}
  low: {type: number, about: "The lower end of the interval, for more items like these."}
  high: {type: number, about: "Its upper end."}
  p_value: {type: number, about: "Of no such effect."}
  q_value: {type: number, about: "Adjusted for all the tests, by Benjamini and Hochberg."}
  flagged: {type: boolean, about: "`q_value` is at most 0.05."}
