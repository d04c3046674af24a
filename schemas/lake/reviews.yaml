about: The latest verdict on each reviewed item. `--as-of` shows earlier ones.
key: [benchmark, item]
columns:
  benchmark: {type: text, about: "The benchmark's name.", synonyms: [benchmark_name, dataset]}
  item:
    type: text
    about: The item's identifier, as in `responses`.
    required: true
    synonyms: [item_id, question_id, instance_id, sample_id, doc_id, task_id, problem_id, example_id, qid]
  verdict: {type: text, about: "`keep`, `drop` or `rekey`.", required: true, choices: [keep, drop, rekey], synonyms: [decision]}
  key: {type: text, about: "For a rekey, the right answer. Several are joined by semicolons."}
  note: {type: text, about: "The reviewer's reasons.", synonyms: [notes, comment]}
  reviewer: {type: text, about: "Who decided. One that starts with `rule:` is no person, and teaches the queue nothing."}
  time: {type: timestamp, about: "When, as the file says, or else when it was ingested.", synonyms: [date]}
  suspicion: {type: number, about: "The item's in the audit at that time."}
  reviewed_text: {type: text, about: "A hash of the item's text at that time, without its spacing."}
  reviewed_key: {type: text, about: "The item's key at that time."}
  ingest_id: {type: text, about: "The ingest that wrote this verdict."}
