about: "The same for each pair of the best 100 models, with no correction for the number of pairs."
key: [model, other]
columns:
  model: {type: text, about: "The one ahead."}
  other: {type: text, about: "The one behind."}
  judged: {type: number, about: "Its lead by the other judges."}
  corrected: {type: number, about: "The estimate of its lead by the humans."}
  low: {type: number, about: "The lower end of the 95% interval for the humans' mean on these items."}
  high: {type: number, about: "Its upper end."}
  general_low: {type: number, about: "The lower end for more items like these."}
  general_high: {type: number, about: "Its upper end."}
  more_labels: {type: integer, about: "The further items to label for both, to reach the width."}
