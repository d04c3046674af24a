about: Groups learned from the responses.
key: [grouped_by, model]
columns:
  grouped_by: {type: text, about: "How the models were divided: the fit's `cohort`."}
  model: {type: text, about: "The model."}
  group: {type: text, about: "Its group; `group 1` is the largest."}
  held_out: {type: boolean, about: "It played no part in learning the groups or testing the items. The impact is measured on these."}
