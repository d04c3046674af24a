about: "Items and prompts on the joint scale."
key: [source, item]
columns:
  item: {type: text, about: "The item."}
  source: {type: text, about: "`static`, `rewards` or `battles`."}
  difficulty: {type: number, about: "The ability around which it separates models best."}
  difficulty_se: {type: number, about: "Given the abilities."}
  sharpness: {type: number, about: "Its discrimination."}
  sharpness_se: {type: number, about: "Given the abilities."}
  information: {type: number, about: "The mean over its models, or over its pairs."}
  surprise: {type: number, about: "Its greatest in `joint_surprises`."}
