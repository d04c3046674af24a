about: "How well the joint fit predicts a hidden fifth of the answers."
key: [source]
columns:
  source: {type: text, about: "`static`, `rewards` or `battles`."}
  n_held_out: {type: integer, about: "The hidden scores or pairs."}
  loss: {type: number, about: "Their mean cross-entropy under the joint fit."}
  loss_alone: {type: number, about: "Under a fit of this source alone."}
  loss_baseline: {type: number, about: "Under the item's pass rate, or a coin for a pair."}
  gain: {type: number, about: "`loss_alone` less `loss`. Below 0, the other sources mislead."}
  gain_low: {type: number, about: "The interval's lower end."}
  gain_high: {type: number, about: "Its upper end."}
  accuracy: {type: number, about: "The share that it gets the right way round, without the ties."}
