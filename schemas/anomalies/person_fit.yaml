about: "Odd patterns of right and wrong. For triage, not a verdict."
key: [model]
columns:
  model: {type: text, about: "The model."}
  lz_star: {type: number, about: "Snijders's likelihood statistic. Low is odd."}
  ht: {type: number, about: "Sijtsma's HT. Low is odd."}
  u3: {type: number, about: "Van der Flier's U3. High is odd."}
  oddity: {type: number, about: "The three combined, as a robust z-score beside models of like accuracy."}
  flagged: {type: boolean, about: "Oddity exceeds 3."}
  surprises: {type: integer, about: "Its successes that had under a 5% chance."}
  expected_surprises: {type: number, about: "As many as chance would give."}
