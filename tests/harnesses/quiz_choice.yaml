task: quiz_choice
dataset_path: json
dataset_kwargs: {data_files: {test: quiz.jsonl}}
test_split: test
output_type: multiple_choice
doc_to_text: question
doc_to_choice: ["no", "yes indeed"]
doc_to_target: label
metric_list: [{metric: acc}, {metric: acc_norm}]
