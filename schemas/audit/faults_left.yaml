about: "How many faults are likely left at each level of suspicion, by the verdicts so far."
key: [suspicion_from]
columns:
  suspicion_from: {type: number, about: "The level's lower end. It reaches up to the next."}
  n_reviewed: {type: integer, about: "The items of this level that have a person's verdict."}
  n_faults: {type: integer, about: "Those that were dropped or rekeyed."}
  n_unreviewed: {type: integer, about: "The items that have no verdict."}
  faults_left: {type: number, about: "How many of them a reviewer would likely drop or rekey. Empty with under five verdicts at this level."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
