about: One row for each comparison of two groups.
key: [grouped_by, reference, focal]
columns:
  grouped_by: {type: text, about: "How the models were divided: the fit's `cohort`."}
  reference: {type: text, about: "The reference group; `rest` is all other labelled models."}
  focal: {type: text, about: "The group under study."}
  method: {type: text, about: "What `item_dif.delta` comes from: `mantel-haenszel` or `logistic`."}
  n_reference: {type: integer, about: "Models in the reference group."}
  n_focal: {type: integer, about: "Models in the focal group."}
  lineages_reference: {type: number, about: "The reference group's effective number of independent lineages."}
  lineages_focal: {type: number, about: "The focal group's."}
  near_copy_share: {type: number, about: "The share of models that answer more like a groupmate than chance allows."}
  items_tested: {type: integer, about: "Items that could be tested."}
  items_flagged: {type: integer, about: "Items flagged."}
  flagged_by_chance: {type: number, about: "How many would look as strong as the weakest flag if no item had DIF."}
  rounds: {type: integer, about: "Rounds of purification."}
  usable_strata: {type: integer, about: "In the `bbh-study` mode, the strata with 10 models of each group."}
  converged: {type: boolean, about: "Whether purification, the logistic fits and the multi-group fits settled."}
  supported_level: {type: text, about: "`scalar`, `partial`, `metric`, `configural` or `undecided`, from the spreads below. No seed affects it."}
  curve_gap: {type: number, about: "The largest gap in expected mean score at equal ability, focal less reference."}
  curve_gap_at: {type: number, about: "The ability at which it lies, in reference SDs."}
  flags_withheld: {type: integer, about: "Items that only one lineage makes significant. They are not flagged."}
  detectable_gap: {type: number, about: "The gap in score, from 0 to 1, at which a middling item is flagged 80% of the time."}
  items_differ: {type: text, about: "`yes`, `no` or `undecided`: whether the items as a whole work differently in the two groups."}
  spread: {type: number, about: "The root mean square of the items' true deltas. Under 0.5 is negligible."}
  spread_low: {type: number, about: "Its interval's lower end."}
  spread_high: {type: number, about: "Its upper end."}
  most_influential: {type: text, about: "The model or lineage that adds most to the spread."}
  spread_without_it: {type: number, about: "The spread when that one is left out."}
  slope_spread: {type: number, about: "As `spread`, for the differences in slope."}
  slope_spread_low: {type: number, about: "Its interval's lower end."}
  slope_spread_high: {type: number, about: "Its upper end."}
  lineages_inferred: {type: boolean, about: "Whether any model's lineage was inferred from the responses."}
