about: "The ranking if the items covered their range of difficulty evenly."
key: [model]
columns:
  model: {type: text, about: "The model."}
  score: {type: number, about: "Its mean, with any gaps filled from its curve."}
  even_score: {type: number, about: "Its mean with each band of difficulty counting alike."}
  se: {type: number, about: "The standard error of that."}
  rank: {type: integer, about: "By `score`."}
  even_rank: {type: integer, about: "By `even_score`."}
