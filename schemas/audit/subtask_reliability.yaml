about: "Whether a subtask's score can be reported alone."
key: [subtask]
columns:
  subtask: {type: text, about: "The subtask."}
  n_items: {type: integer, about: "Its items."}
  pass_rate: {type: number, about: "Its mean score."}
  alpha: {type: number, about: "Cronbach's alpha."}
  alpha_low: {type: number, about: "The interval's lower end."}
  alpha_high: {type: number, about: "Its upper end."}
  reliable: {type: boolean, about: "Alpha is 0.7 or more."}
