about: How the choice of items moves the gap between two groups, and the ranking.
key: [grouped_by, reference, focal, pool]
columns:
  grouped_by: {type: text, about: "How the models were divided: the fit's `cohort`."}
  reference: {type: text, about: "The reference group; `rest` is all other labelled models."}
  focal: {type: text, about: "The group under study."}
  pool: {type: text, about: "`all`, `unflagged`, `favours_focal` or `favours_reference`."}
  n_items: {type: integer, about: "Items in the pool."}
  gap: {type: number, about: "The focal group's mean score on the pool, less the reference group's."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  random_gap_low: {type: number, about: "The 2.5% point of the gap over random pools of the same size and difficulty."}
  random_gap_high: {type: number, about: "The 97.5% point."}
  rank_correlation: {type: number, about: "Spearman's, between models' scores on the pool and on all items."}
  random_rank_correlation: {type: number, about: "Its median over the random pools."}
  largest_rank_shift: {type: number, about: "The most places that a model moves."}
  random_largest_rank_shift: {type: number, about: "Its median over the random pools."}
  short_form_low: {type: number, about: "The 2.5% point of the gap over draws of 50 items from the pool."}
  short_form_high: {type: number, about: "The 97.5% point."}
