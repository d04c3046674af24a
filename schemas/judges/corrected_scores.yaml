about: "The scores that the humans would give, from the judges' ratings and some human labels. A scale on which lower is better is turned round."
key: [model]
columns:
  model: {type: text, about: "The model."}
  judged: {type: number, about: "The other judges' mean."}
  labels_only: {type: number, about: "The humans' mean on the items that they labelled."}
  corrected: {type: number, about: "The estimate of the humans' mean on all the items."}
  low: {type: number, about: "The lower end of the 95% interval for the humans' mean on these items."}
  high: {type: number, about: "Its upper end."}
  general_low: {type: number, about: "The lower end for more items like these."}
  general_high: {type: number, about: "Its upper end."}
  n_items: {type: integer, about: "Its items."}
  n_labels: {type: integer, about: "Those with a human label."}
  label_worth: {type: number, about: "With the judges' help, one label is worth this many."}
  width: {type: number, about: "The width wanted from `low` to `high`."}
  more_labels: {type: integer, about: "The further items to label, at random, to reach it."}
  rank: {type: integer, about: "1 is best."}
  rank_low: {type: integer, about: "The best rank that the data allow, corrected over its comparisons with the other models."}
  rank_high: {type: integer, about: "The worst."}
  tier: {type: integer, about: "Every model of a tier is clearly ahead of every model of a later one. A crowded field is one tier, so see `tied_with_leader`."}
  tied_with_leader: {type: boolean, about: "It is not clearly behind the first model. True of that model too."}
  leader_p_value: {type: number, about: "Of its difference from the leader, uncorrected."}
  leader_p_needed: {type: number, about: "What that p-value must not exceed for the two to be apart, after Holm's correction."}
