# A task for lmms-eval, written by `vpt stimuli --format lmms-eval`.
task: vpt
dataset_path: csv
dataset_kwargs:
  data_files: !function vpt_task.DATA_FILES
  features: !function vpt_task.FEATURES
  na_filter: false
test_split: test
output_type: generate_until
doc_to_visual: !function vpt_task.doc_to_visual
doc_to_text: !function vpt_task.doc_to_text
doc_to_target: !function vpt_task.doc_to_target
process_results: !function vpt_task.process_results
generation_kwargs:
  max_new_tokens: 1024
  until: []  # lmms-eval would otherwise end a reply at its first empty line
  temperature: 0
  do_sample: false
metric_list:
  - metric: vpt_trials
    aggregation: !function vpt_task.count
    higher_is_better: true
metadata:
  version: 1
