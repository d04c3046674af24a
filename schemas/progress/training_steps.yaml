about: "Each task at each step of training."
key: [item, step]
columns:
  item: {type: text, about: "The task."}
  step: {type: number, about: "The step."}
  n_runs: {type: integer, about: "The runs that have a checkpoint there."}
  score: {type: number, about: "Their median score, from 0 to 1."}
  order_agreement: {type: number, about: "The share of their pairs that are already in their final order."}
