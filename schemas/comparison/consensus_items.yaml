about: The items that two or more models met, and every one failed.
key: [item]
columns:
  item: {type: text, about: "The item."}
  n_models: {type: integer, about: "The models that met it."}
  agree: {type: boolean, about: "They all gave the same answer. Empty where the answers are not known."}
  answer: {type: text, about: "That answer."}
  key: {type: text, about: "The answer that the benchmark takes for right."}
  chance_of_agreeing: {type: number, about: "How often the wrong answers are all the same on items that just one model passes."}
