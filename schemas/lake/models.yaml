about: What is known of each model. Further columns of a models file are kept as text.
key: [model]
columns:
  model: {type: text, about: "The model's name, as in `responses`.", required: true, synonyms: [model_name, model_id]}
  family: {type: text, about: "The default grouping for invariance and drift.", synonyms: [model_family]}
  lineage: {type: text, about: "Shared by near-copies: fine-tunes and merges of one base."}
  released: {type: date, about: "The date that places the model in a quarter.", synonyms: [release_date]}
  submitted: {type: date, about: "When a leaderboard received it. Drift uses this where no model has `released`."}
  parameters: {type: number, about: "Size, in one unit for all models.", minimum: 0}
  family_inferred: {type: boolean, about: "True where `family` was worked out from the name."}
