about: One row for each partition that a run took up. Committing the row makes the fit's results visible.
key: [fit_id]
columns:
  fit_id: {type: text, about: "The fit's identifier."}
  time: {type: timestamp, about: "When it finished."}
  analysis: {type: text, about: "The analysis's name."}
  benchmark: {type: text, about: "The benchmark or suite."}
  metric: {type: text, about: "The metric that was analysed."}
  cohort: {type: text, about: "How the models were divided, such as `family` or `quarter`, or a short form's size; otherwise `all`."}
  status: {type: text, about: "`ok`, `skipped` (the data cannot support it) or `failed`."}
  reason: {type: text, about: "Why it was skipped or failed. For an `ok` fit, its warnings."}
  converged: {type: boolean, about: "Whether every estimate settled."}
  data_version: {type: integer, about: "The Delta version of `responses`, or for battles `preferences`, that was read."}
  versions: {type: text, about: "The Delta version of each input table, as JSON."}
  fingerprint: {type: text, about: "A hash of the data, metadata, settings and analysis version."}
  settings: {type: text, about: "The analysis's settings, as JSON."}
  diagnostics: {type: text, about: "The result's diagnostics, as JSON."}
  package_version: {type: text, about: "The version of itemlake."}
  device: {type: text, about: "`cpu` or `cuda`."}
  seconds: {type: number, about: "Time spent in the fit's Ray tasks."}
  mlflow_run_id: {type: text, about: "The fit's MLflow run. Empty until it is logged."}
  run_id: {type: text, about: "The job that made it."}
  n_rows: {type: integer, about: "The responses or votes that it read. 0 in a row by which an undo withdraws the partition's results."}
  data_table: {type: text, about: "`responses` or `preferences`."}
  curves: {type: text, about: "Its convergence curves, as JSON."}
  traceback: {type: text, about: "Of a fit that failed."}
  analysis_version: {type: integer, about: "The version of the analysis's method. Empty in the fits of the first release, where it is 1."}
  outline: {type: text, about: "Of a backtest: a sketch of its data, as JSON, by which a later run tells how much has changed."}
  edition: {type: text, about: "`original`, or `reviewed-` and a hash of the drops and new keys that it was fitted under. Empty in earlier releases."}
