about: "What each count of trials is worth."
key: [model, condition, repeats]
columns:
  model: {type: text, about: "The model."}
  condition: {type: text, about: "The condition."}
  repeats: {type: integer, about: "Trials of each item: k."}
  worth: {type: number, about: "In independent trials."}
  se: {type: number, about: "Of the mean score, on the present items."}
  efficiency: {type: number, about: "Precision for a fixed budget, over that of one trial."}
  pass_at_k: {type: number, about: "The chance that any of k succeeds. Empty beyond the trials that were run."}
  pass_at_k_se: {type: number, about: "Its standard error."}
  all_of_k: {type: number, about: "The chance that all do."}
  all_of_k_se: {type: number, about: "Its standard error."}
