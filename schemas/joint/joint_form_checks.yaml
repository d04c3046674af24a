about: "That choice, tried on models that had no part in it. It needs 8 lineages."
columns:
  size: {type: integer, about: "The form's items and prompts."}
  n_models: {type: integer, about: "The models, each held out once."}
  spearman: {type: number, about: "Between their abilities by the form and by all the items."}
  random_spearman: {type: number, about: "The mean for random forms."}
  error: {type: number, about: "The root mean squared difference, in SDs of the abilities."}
  random_error: {type: number, about: "The mean for random forms."}
  share_beaten: {type: number, about: "The share of random forms with a larger error."}
