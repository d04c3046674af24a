about: The scale of each benchmark's scores, fixed by its first ingest.
key: [benchmark, metric]
columns:
  benchmark: {type: text, about: "The benchmark's name."}
  metric: {type: text, about: "The metric's name."}
  minimum: {type: number, about: "The lowest possible score."}
  maximum: {type: number, about: "The highest possible score."}
  higher_is_better: {type: boolean, about: "False for error rates and the like."}
  primary: {type: boolean, about: "The benchmark's leading metric: the first to arrive."}
