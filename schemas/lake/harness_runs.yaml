about: Each run of a harness. A task's first run keeps its trials' names, and run N's become `runN:TRIAL`.
key: [code]
columns:
  code: {type: text, about: "A hash of the next five columns."}
  benchmark: {type: text, about: "The benchmark's name."}
  model: {type: text, about: "The model."}
  condition: {type: text, about: "The settings that it ran under."}
  task: {type: text, about: "The harness's name for what it ran."}
  run: {type: text, about: "The run's timestamp or id, or else a hash of its file."}
  number: {type: integer, about: "1 for the first run of this model, task and condition to reach the lake."}
  file: {type: text, about: "The log."}
  ingest_id: {type: text, about: "The ingest that first read it."}
