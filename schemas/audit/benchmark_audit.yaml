about: "A benchmark's reliability and saturation."
columns:
  n_models: {type: integer, about: "The models, less any run that was set aside for guessing."}
  n_items: {type: integer, about: "The items."}
  alpha: {type: number, about: "Cronbach's alpha. Length alone raises it."}
  alpha_low: {type: number, about: "The interval's lower end."}
  alpha_high: {type: number, about: "Its upper end."}
  omega_h: {type: number, about: "The share of the total's variance due to one general factor. Empty where its factors did not converge."}
  omega_h_low: {type: number, about: "The interval's lower end."}
  omega_h_high: {type: number, about: "Its upper end."}
  omega_basis: {type: text, about: "What it was computed on, or why it was not."}
  suspect_items: {type: integer, about: "Items with a suspicion above one half, and no verdict."}
  negative_items: {type: integer, about: "Items with a negative item-rest correlation."}
  negative_by_chance: {type: integer, about: "As many in data simulated with no faulty item."}
  passed_by_none: {type: integer, about: "Items that every model fails."}
  passed_by_all: {type: integer, about: "Items that every model passes."}
  n_leaders: {type: integer, about: "The top fifth of the models, and at least five."}
  headroom: {type: number, about: "The share of the scale above the best model."}
  leaders_information: {type: number, about: "Test information at the leaders' abilities, over its peak."}
  passed_by_all_leaders: {type: number, about: "The share of items that all of them pass."}
  leaders_separation: {type: number, about: "The SD of their scores over the standard error."}
  saturated: {type: boolean, about: "At most 10% of the scale is left, or 25% on a reliable benchmark whose best five cannot be told apart."}
  verdict: {type: text, about: "`saturated`; `noisy`, where the best five are tied with room above them; or `open`."}
