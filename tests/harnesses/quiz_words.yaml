# The dummy model always says "lol".
task: quiz_words
dataset_path: json
dataset_kwargs: {data_files: {test: quiz.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: question
doc_to_target: word
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
filter_list:
  - {name: plain, filter: [{function: take_first}]}
  - {name: shouted, filter: [{function: uppercase}, {function: take_first}]}
