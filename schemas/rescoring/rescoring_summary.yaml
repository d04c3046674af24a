about: "What an edition changes, and how much it reorders the models."
columns:
  edition: {type: text, about: "Its name, which is the same for the same drops and new keys."}
  n_models: {type: integer, about: "The models."}
  n_items: {type: integer, about: "The items of the original."}
  n_dropped: {type: integer, about: "Those dropped, with any that had a new key but no answers to regrade."}
  n_rekeyed: {type: integer, about: "Those regraded under a new key."}
  weighted: {type: boolean, about: "Whether weights were applied too."}
  reversed_pairs: {type: integer, about: "Pairs of models that swap places."}
  reversed_at_random: {type: number, about: "As many, on average, if the same were done to random items."}
  reversed_at_random_high: {type: number, about: "Their 95th percentile."}
