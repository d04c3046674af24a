about: One verdict between two models. The same pairing may be judged many times, and each time counts.
key: [benchmark, item, model_a, model_b, judge, source, repeat]
partition_by: [benchmark]
columns:
  benchmark:
    type: text
    about: The benchmark's name.
    default: default
    reserved: [__HIVE_DEFAULT_PARTITION__]
    synonyms: [benchmark_name]
  item: {type: text, about: "The prompt's identifier.", default: all, synonyms: [item_id, question_id, prompt_id]}
  model_a: {type: text, about: "The model shown first.", required: true, synonyms: [model_1, model1, left]}
  model_b: {type: text, about: "The model shown second.", required: true, synonyms: [model_2, model2, right]}
  winner: {type: text, about: "`a`, `b` or `tie`.", required: true, choices: [a, b, tie], synonyms: [outcome, verdict]}
  judge: {type: text, about: "Who decided.", default: default, synonyms: [annotator, voter]}
  source: {type: text, about: "Stands for the file. A copy of it, or a later version at its path, is the same source."}
  repeat: {type: integer, about: "Counts the source's verdicts on this item, pairing and judge, from 1.", minimum: 1}
  both_bad: {type: boolean, about: "A tie because neither answer was good."}
  weight: {type: number, about: "How many votes it counts for in the source's own score. Empty is 1.", minimum: 0}
  share_b: {type: number, about: "The judge's probability that `model_b` is better, where it gave one.", minimum: 0}
  length_a: {type: number, about: "The length of the first answer.", minimum: 0}
  length_b: {type: number, about: "The length of the second.", minimum: 0}
  time: {type: timestamp, about: "When the vote was cast.", synonyms: [tstamp, timestamp, date]}
  ingest_id: {type: text, about: "The ingest that wrote this verdict."}
