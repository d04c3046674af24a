about: "The review queue."
key: [item]
columns:
  item: {type: text, about: "The item."}
  review_rank: {type: integer, about: "1 is the first to review. Empty once it has a verdict."}
  suspicion: {type: number, about: "From 0 to 1: how strongly its results suggest a wrong key, or an item that runs backwards. It orders the queue, and is no probability."}
  reason: {type: text, about: "In words."}
  n_models: {type: integer, about: "The models that met it, less any run that was set aside for guessing."}
  pass_rate: {type: number, about: "Its mean score, from 0 to 1."}
  pass_rate_low: {type: number, about: "The interval's lower end."}
  pass_rate_high: {type: number, about: "Its upper end."}
  item_rest_r: {type: number, about: "Its correlation with the score on the other items. Empty if all scores are equal."}
  item_rest_low: {type: number, about: "The interval's lower end."}
  item_rest_high: {type: number, about: "Its upper end."}
  mokken_h: {type: number, about: "Mokken's scalability."}
  tetrachoric: {type: number, about: "Its mean tetrachoric correlation with up to 256 other items."}
  signal_z: {type: number, about: "The mean normal rank of those three signals. High is suspect."}
  infit: {type: number, about: "Squared residuals over their expected size. Above 1.5 is suspect."}
  outfit: {type: number, about: "The same, unweighted."}
  wrong_key: {type: number, about: "From 0 to 1: how strongly they suggest that another option is right."}
  leading_wrong_answer: {type: text, about: "The wrong option that most models chose."}
  leading_wrong_share: {type: number, about: "The share that chose it."}
  verdict: {type: text, about: "The reviewers' verdict, where one stands."}
  fault_chance: {type: number, about: "The chance that a reviewer would drop or rekey it, as the verdicts so far suggest. It then orders the queue."}
