about: "The answers that are better than the joint fit expects, as leaked or lucky ones would be. Up to 10,000 of each source."
key: [source, model, item]
columns:
  source: {type: text, about: "`static`, `rewards` or `battles`."}
  model: {type: text, about: "The model."}
  item: {type: text, about: "The item or prompt."}
  observed: {type: number, about: "Its score, or its share of the preferences against its opponents."}
  expected: {type: number, about: "What the fit expected."}
  surprise: {type: number, about: "For a score, the difference in standard deviations. Otherwise the plain difference."}
