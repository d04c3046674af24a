about: Where on the ability scale the benchmark measures well.
key: [subtask, theta]
columns:
  subtask: {type: text, about: "A subtask, or `(all)` for the sum."}
  theta: {type: number, about: "Ability."}
  information: {type: number, about: "Fisher information, from one response to every item. The standard error is about 1/√information."}
