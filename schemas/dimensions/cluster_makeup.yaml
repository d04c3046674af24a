about: "Item clusters against subtask and answer key."
key: [cluster, attribute, value]
columns:
  cluster: {type: integer, about: "The cluster."}
  attribute: {type: text, about: "`subtask` or `key`."}
  value: {type: text, about: "The subtask or key."}
  n_items: {type: integer, about: "The items that have both."}
