about: "Would a rerun of the observed design swap two neighbours?"
key: [rank]
columns:
  rank: {type: integer, about: "That of the higher."}
  higher: {type: text, about: "The model or item with the better mean."}
  lower: {type: text, about: "The next."}
  gap: {type: number, about: "Between their means, which are adjusted if some met harder items or judges."}
  flip_probability: {type: number, about: "Taking the gap as true, with one error for all pairs."}
  resampled_probability: {type: number, about: "The same from 2,000 resamples of the items, with each pair's own error."}
  higher_tier: {type: integer, about: "A tier ends only where every one above is apart from every one below, by the paired test and allowing for other judges or conditions."}
  lower_tier: {type: integer, about: "The tier of the lower."}
