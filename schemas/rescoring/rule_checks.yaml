about: "A rule that half of the lineages apply, judged on the other half. Reliabilities are coefficient alphas."
key: [rule]
columns:
  rule: {type: text, about: "The rule."}
  n_dropped: {type: number, about: "The items that a half drops, on average."}
  before: {type: number, about: "The other half's reliability with all the items."}
  after: {type: number, about: "Its reliability without those."}
  after_at_random: {type: number, about: "Its reliability without as many random ones."}
  after_as_chosen: {type: number, about: "Its reliability without those that it chose itself, which flatters the rule."}
  share_better: {type: number, about: "The share of the ten trials in which `after` beats `before`."}
  repeated: {type: number, about: "The share of one half's drops that the other half makes too."}
