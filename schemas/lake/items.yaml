about: What is known of each item. Further columns of an items file are kept as text.
key: [benchmark, item]
columns:
  benchmark: {type: text, about: "The benchmark's name.", synonyms: [benchmark_name, dataset]}
  item:
    type: text
    about: The item's identifier, as in `responses`.
    required: true
    synonyms: [item_id, question_id, instance_id, sample_id, doc_id, task_id, problem_id, example_id, qid]
  subtask: {type: text, about: "The part of the benchmark that holds the item."}
  text: {type: text, about: "The question."}
  key: {type: text, about: "The right option."}
  content_hash: {type: text, about: "A hash of the item as a log gave it, which shows when an id is reused."}
