about: "Whether two training runs differ, over their last five checkpoints."
key: [run_a, run_b]
columns:
  run_a: {type: text, about: "One run."}
  run_b: {type: text, about: "The other."}
  step_a: {type: number, about: "The first one's last step."}
  step_b: {type: number, about: "The other's."}
  difference: {type: number, about: "The mean score of `run_b` less that of `run_a`, as a share of the scale."}
  low: {type: number, about: "The lower end of the interval, which allows for other items and for a run's luck."}
  high: {type: number, about: "Its upper end."}
  p_value: {type: number, about: "Of no difference."}
  p_adjusted: {type: number, about: "Adjusted for all the pairs, by Holm."}
  differ: {type: boolean, about: "`p_adjusted` is at most 0.05."}
