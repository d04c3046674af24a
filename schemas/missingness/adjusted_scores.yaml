about: What each model would average on the whole benchmark.
key: [model]
columns:
  model: {type: text, about: "The model."}
  coverage: {type: number, about: "The share of items that it met."}
  naive: {type: number, about: "Its plain mean on those."}
  ipw: {type: number, about: "The mean weighted by inverse propensity."}
  irt: {type: number, about: "The mean with missing scores filled in by an item response model."}
  dr: {type: number, about: "The doubly robust estimate: the one to report. It passes smoothly to `irt` as the effective items fall from 60 to 20."}
  dr_se: {type: number, about: "Its standard error, for this fixed set of items; 0 with nothing missing."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  sensitivity_low: {type: number, about: "The lower end if missing scores are worse, by the sensitivity setting, than like observed ones."}
  sensitivity_high: {type: number, about: "The upper end if they are better."}
  worst_low: {type: number, about: "The mean if every missing score were the lowest."}
  worst_high: {type: number, about: "The mean if every one were the highest."}
  exposure_bias: {type: number, about: "How much the items that it met flatter its plain mean."}
  effective_items: {type: number, about: "(Σw)²/Σw² of its weights."}
  unsupported: {type: number, about: "The share of items that it missed and had almost no chance of meeting."}
  extrapolated: {type: boolean, about: "The estimate rests on the model: under 10 effective items, or over 10% unsupported."}
  skipped: {type: number, about: "The share of items in subtasks, or other blocks, that it left out whole."}
  unlike_complete: {type: boolean, about: "It skipped blocks, and scores above or below every complete model on the rest. Its interval may not hold."}
