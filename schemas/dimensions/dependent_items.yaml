about: "Pairs of items that models get right and wrong together, beyond chance. The strongest 10,000."
key: [item, other]
columns:
  item: {type: text, about: "One item."}
  other: {type: text, about: "The other."}
  q3: {type: number, about: "Yen's Q3: the correlation of their residuals."}
  z: {type: number, about: "The evidence for it."}
  q_value: {type: number, about: "The false discovery rate at which it is found, by a simulated null."}
