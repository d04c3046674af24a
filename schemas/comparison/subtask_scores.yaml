about: Each model's score on each subtask, where a benchmark has ten models or fewer.
key: [model, subtask]
columns:
  model: {type: text, about: "The model."}
  subtask: {type: text, about: "The subtask."}
  n_items: {type: integer, about: "The subtask's items that it met."}
  score: {type: number, about: "Its mean on them."}
  low: {type: number, about: "The lower end of the interval for more items like these."}
  high: {type: number, about: "Its upper end."}
  edge: {type: number, about: "Its lead over the other models here, less its lead on its ordinary subtasks. Positive is better."}
  p_value: {type: number, about: "Of the test that the edge is 0, uncorrected."}
  stands_out: {type: text, about: "`strong` or `weak` where the edge passes Bonferroni's correction at 5%. Otherwise empty."}
