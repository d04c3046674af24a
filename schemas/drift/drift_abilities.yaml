about: Abilities on one scale across cohorts.
key: [grouped_by, model]
columns:
  grouped_by: {type: text, about: "How the models were divided: the fit's `cohort`."}
  cohort: {type: text, about: "The model's cohort."}
  model: {type: text, about: "The model."}
  theta: {type: number, about: "Ability. All the cohorts' models together have mean 0 and SD 1."}
  se: {type: number, about: "Its standard error, with the link's."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
