about: "How evenly the items cover their range of difficulty, scaled from 0 to 1."
columns:
  n_items: {type: integer, about: "The items."}
  ddm: {type: number, about: "The mean distance of the sorted difficulties from even spacing."}
  ddm_flagged: {type: boolean, about: "It reaches the study's threshold."}
  ddm_draws_low: {type: number, about: "Its 2.5th percentile over posterior draws, which fill the gaps of a small panel."}
  ddm_draws_high: {type: number, about: "Its 97.5th."}
  ddm_baseline: {type: number, about: "Its mean for as many normally distributed difficulties."}
  ddm_baseline_high: {type: number, about: "Its 95th percentile for those."}
  max_gap: {type: number, about: "The widest gap."}
  max_gap_flagged: {type: boolean, about: "It reaches the study's threshold."}
  max_gap_draws_low: {type: number, about: "Its 2.5th percentile over posterior draws, which fill the gaps of a small panel."}
  max_gap_draws_high: {type: number, about: "Its 97.5th."}
  max_gap_baseline: {type: number, about: "Its mean for as many normally distributed difficulties."}
  max_gap_baseline_high: {type: number, about: "Its 95th percentile for those."}
  top_gaps: {type: number, about: "The sum of the five widest."}
  top_gaps_flagged: {type: boolean, about: "It reaches the study's threshold."}
  top_gaps_draws_low: {type: number, about: "Its 2.5th percentile over posterior draws, which fill the gaps of a small panel."}
  top_gaps_draws_high: {type: number, about: "Its 97.5th."}
  top_gaps_baseline: {type: number, about: "Its mean for as many normally distributed difficulties."}
  top_gaps_baseline_high: {type: number, about: "Its 95th percentile for those."}
  model_information: {type: number, about: "The mean of 4p(1 − p) over models. It should be 0.3 or more."}
  item_information: {type: number, about: "The same over items."}
  model_inversions: {type: number, about: "How often the stronger of two models does worse on an item. It should be 0.3 or less."}
  item_inversions: {type: number, about: "How often a model does worse on the easier of two items."}
  r_hat: {type: number, about: "The sampler's worst split R-hat. Empty for a large panel, which is not sampled."}
  effective_draws: {type: number, about: "Its smallest bulk effective sample size."}
  divergences: {type: integer, about: "Its divergent steps."}
  converged: {type: boolean, about: "The posterior mode settled."}
  stability: {type: number, about: "The mean correlation of the difficulties with those fitted without one model."}
  worst_stability: {type: number, about: "The least."}
