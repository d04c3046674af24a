about: "Ratings with the nuisance features taken out."
key: [judge, model, item]
columns:
  judge: {type: text, about: "The judge."}
  model: {type: text, about: "The model."}
  item: {type: text, about: "The item."}
  score: {type: number, about: "The judge's mean rating."}
  calibrated: {type: number, about: "In probits. Compare it within one judge."}
