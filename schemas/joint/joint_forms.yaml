about: "A short form of the items and prompts that say most about the joint ability."
key: [source, item]
columns:
  source: {type: text, about: "`static`, `rewards` or `battles`."}
  item: {type: text, about: "The item or prompt."}
  information: {type: number, about: "What it adds to the precision of a typical model's ability."}
