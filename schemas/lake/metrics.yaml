about: The scale of each benchmark's scores, fixed by the first ingest that declares it.
key: [benchmark, metric]
columns:
  benchmark: {type: text, about: "The benchmark's name."}
  metric: {type: text, about: "The metric's name."}
  minimum: {type: number, about: "The lowest possible score. Empty if unknown, and then no analysis can use it."}
  maximum: {type: number, about: "The highest possible score."}
  higher_is_better: {type: boolean, about: "False for error rates and the like."}
  inferred: {type: boolean, about: "No flag, log or name gave the scale: it is 0 to 1 while every score lies there."}
  lowest: {type: number, about: "The lowest score ever ingested."}
  highest: {type: number, about: "The highest."}
  primary: {type: boolean, about: "The benchmark's leading metric: the one that its first log leads with."}
