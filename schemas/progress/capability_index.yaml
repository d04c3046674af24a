about: "One ability over all the benchmarks, filed under the benchmark `all benchmarks`."
key: [model]
columns:
  model: {type: text, about: "The model."}
  theta: {type: number, about: "Its capability, on the scale that `scale` states."}
  se: {type: number, about: "Its standard error, for other benchmarks like these."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  rank: {type: integer, about: "1 is the most capable."}
  tied_with_leader: {type: boolean, about: "It cannot be told from the leader, or is the leader."}
  n_benchmarks: {type: integer, about: "The benchmarks that it ran."}
  date: {type: date, about: "Its release, or else its submission."}
  on_frontier: {type: boolean, about: "It led the index on that date."}
  is_anchor: {type: boolean, about: "It is one of the models that fix the scale."}
  scale: {type: text, about: "What fixes the scale."}
