about: Other spellings of a model's name. Queries and analyses apply them; the Delta files keep names as written.
key: [alias]
columns:
  alias: {type: text, about: "A name as some file writes it.", required: true, synonyms: [from, spelling]}
  model: {type: text, about: "The name to use. The alias itself takes a merge back.", required: true, synonyms: [to, canonical]}
