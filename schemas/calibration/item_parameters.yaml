about: Each item's curve. The logit is discrimination × (theta − difficulty).
key: [item]
columns:
  item: {type: text, about: "The item."}
  difficulty: {type: number, about: "The ability at which the logit is zero. Poorly known where discrimination is near zero."}
  difficulty_se: {type: number, about: "Its standard error."}
  discrimination: {type: number, about: "The logit's slope in ability. Negative where stronger models do worse."}
  discrimination_se: {type: number, about: "Its standard error."}
  intercept: {type: number, about: "The logit at ability zero."}
  intercept_se: {type: number, about: "Its standard error."}
  difficulty_low: {type: number, about: "The lower end of difficulty's interval."}
  difficulty_high: {type: number, about: "Its upper end."}
  discrimination_low: {type: number, about: "The lower end of discrimination's interval."}
  discrimination_high: {type: number, about: "Its upper end."}
  guessing: {type: number, about: "The floor, in a 3PL fit."}
  guessing_se: {type: number, about: "Its standard error."}
  precision: {type: number, about: "φ, in a Beta fit."}
  precision_se: {type: number, about: "Its standard error."}
  infit: {type: number, about: "Squared residuals over their expected size, weighted by information. 1 is as expected."}
  outfit: {type: number, about: "The same unweighted, so that surprises far from the item's difficulty count more."}
  n_models: {type: integer, about: "The models that met it."}
  component: {type: integer, about: "As in `abilities`."}
