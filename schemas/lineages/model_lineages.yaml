about: "Sets of models that answer too much alike to count as independent evidence."
key: [model]
columns:
  model: {type: text, about: "The model."}
  lineage: {type: text, about: "Its lineage: the name that was given, or else that of the member that sorts first."}
  size: {type: integer, about: "The models in that lineage."}
  source: {type: text, about: "`given`, `inferred` from the responses, or `unknown` where it could be compared with no other model."}
  closest: {type: text, about: "The model that answers most like it, which need not be a relative."}
  correlation: {type: number, about: "Of the two models' answers, once ability and broad skills are allowed for. Strangers have about 0, and duplicates 1."}
