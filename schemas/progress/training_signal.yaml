about: "Which tasks tell training runs apart, and from what step."
key: [item]
columns:
  item: {type: text, about: "The task: an item whose scores are fractions, a subtask, or `all items`."}
  signal: {type: number, about: "The range of the runs' final scores, over their mean."}
  noise: {type: number, about: "The SD of a run's last five checkpoints over their mean, averaged over the runs."}
  snr: {type: number, about: "Signal over noise."}
  final_score: {type: number, about: "The mean of the runs' final scores, from 0 to 1."}
  first_score: {type: number, about: "The median score at the first step, which is chance if that is step 0."}
  rises_from: {type: number, about: "The step from which the median stays clearly above that."}
  decides_from: {type: number, about: "The step from which it puts 80% of the pairs of runs in their final order."}
