about: "Varimax loadings, in logits for each SD of the factor."
key: [item, factor]
columns:
  item: {type: text, about: "The item."}
  factor: {type: integer, about: "From 1, the strongest."}
  loading: {type: number, about: "By the generalised low-rank model."}
  svd_loading: {type: number, about: "By SVD, rotated to match."}
