about: Each aggregate that a harness wrote, beside the mean of the scores that were read.
columns:
  ingest_id: {type: text, about: "The ingest that compared them."}
  file: {type: text, about: "The log."}
  benchmark: {type: text, about: "The benchmark's name."}
  model: {type: text, about: "The model."}
  metric: {type: text, about: "The metric."}
  condition: {type: text, about: "The settings that it ran under."}
  pool: {type: text, about: "The split or other part of the log that the aggregate covers."}
  theirs: {type: number, about: "The harness's figure."}
  ours: {type: number, about: "The mean over items of each item's mean over trials."}
  n_items: {type: integer, about: "The items with a score."}
  agrees: {type: boolean, about: "Whether the two are within 0.0001."}
  caveat: {type: text, about: "A known reason for a difference."}
