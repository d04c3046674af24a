about: "Ability by step of training."
key: [model]
columns:
  model: {type: text, about: "The checkpoint."}
  lineage: {type: text, about: "Its run."}
  step: {type: number, about: "Its step."}
  score: {type: number, about: "Its mean score, from 0 to 1."}
  theta: {type: number, about: "Its ability among all the checkpoints."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
