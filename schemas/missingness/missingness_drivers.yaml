about: What explains which cells are observed.
key: [model_attribute, item_attribute]
columns:
  model_attribute: {type: text, about: "A model attribute; `(each model)` is what none explains. Null for an item attribute alone."}
  item_attribute: {type: text, about: "Likewise for items. With both set, the term is their product."}
  logit_sd: {type: number, about: "The term's SD over all cells, in logits."}
