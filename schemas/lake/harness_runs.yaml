about: Each run of a harness. The first run of a task under a setup keeps its trials' names, and run N's become `runN:TRIAL`.
key: [code]
columns:
  code: {type: text, about: "A hash of the next five columns and the setup."}
  benchmark: {type: text, about: "The benchmark's name."}
  model: {type: text, about: "The model."}
  condition: {type: text, about: "The settings that it ran under."}
  task: {type: text, about: "The harness's name for what it ran."}
  run: {type: text, about: "The run's timestamp or id, or else a hash of its file."}
  number: {type: integer, about: "1 for the first run of this model, task, condition and setup to reach the lake."}
  file: {type: text, about: "The log."}
  ingest_id: {type: text, about: "The ingest that first read it."}
  setup: {type: text, about: "As in `responses`. Empty in the rows of the first release."}
  settings: {type: text, about: "The settings that make up the setup, as JSON. A long value is given by its hash."}
  time: {type: timestamp, about: "When it ran, where the log says."}
  item_limit: {type: integer, about: "How many items it was told to do, where it was limited to a part of the task."}
