about: "Models by the hierarchical rater model."
key: [model]
columns:
  model: {type: text, about: "The model."}
  theta: {type: number, about: "Its ability."}
  ideal_score: {type: number, about: "The mean ideal category of its answers."}
  ideal_score_se: {type: number, about: "From the sampling of items alone."}
  observed_score: {type: number, about: "Its mean rating."}
