about: Each cohort's own parameters, linked to one scale.
key: [grouped_by, cohort, item]
columns:
  grouped_by: {type: text, about: "How the models were divided: the fit's `cohort`."}
  cohort: {type: text, about: "The cohort, such as a family or `2024Q3`."}
  item: {type: text, about: "The subtask or item."}
  difficulty: {type: number, about: "The ability at which the logit is zero. Poorly known where discrimination is near zero."}
  difficulty_se: {type: number, about: "Its standard error."}
  discrimination: {type: number, about: "The logit's slope in ability. Negative where stronger models do worse."}
  discrimination_se: {type: number, about: "Its standard error."}
  intercept: {type: number, about: "The logit at ability zero."}
  intercept_se: {type: number, about: "Its standard error."}
  precision: {type: number, about: "φ, in a Beta fit."}
  level: {type: text, about: "Whether `item` names a `subtask` or an `item`. Empty in earlier releases."}
