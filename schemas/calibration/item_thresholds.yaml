about: The steps of each item in a graded fit.
key: [item, score]
columns:
  item: {type: text, about: "The item."}
  score: {type: number, about: "A level of the scale."}
  difficulty: {type: number, about: "The ability at which reaching this level is as likely as not."}
  difficulty_se: {type: number, about: "Its standard error."}
