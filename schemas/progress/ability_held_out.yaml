about: "Each combination of attributes, predicted from the other models. Scores run from 0 to 1."
key: [model]
columns:
  model: {type: text, about: "The model."}
  score: {type: number, about: "Its score."}
  predicted: {type: number, about: "What its attributes predict."}
  low: {type: number, about: "The lower end of the interval for the score."}
  high: {type: number, about: "Its upper end."}
  mean_of: {type: text, about: "The factor that matters most."}
  mean_of_level: {type: number, about: "The mean score of the other models with its level of that factor."}
