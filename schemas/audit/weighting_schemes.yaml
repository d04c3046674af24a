about: "Each weighting of the subtasks beside the proportional one."
key: [scheme]
columns:
  scheme: {type: text, about: "`proportional`, `equal` or `custom`."}
  n_models: {type: integer, about: "The models that met every subtask."}
  effective_items: {type: number, about: "The equally weighted items that would be as precise."}
  mean_change: {type: number, about: "The mean absolute change of score."}
  rank_correlation: {type: number, about: "Spearman's, with the proportional ranking."}
  low: {type: number, about: "The interval's lower end."}
  high: {type: number, about: "Its upper end."}
  reversed_pairs: {type: integer, about: "Pairs of models that swap places."}
