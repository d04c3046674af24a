# The defaults. A file passed with --config need only hold what differs.

lake: ./lake                # a folder or URI

spark:
  master: local[*]          # null under spark-submit, whose flags then decide
  driver_memory: 6g
  conf: {}                  # any further Spark settings

ray:
  engine: auto              # or ray, or local to fit in this process; auto chooses by size
  address: null             # null starts a local Ray, unless RAY_ADDRESS is set
  cpus: null                # of a local Ray; null takes all
  gpus: null
  gpus_per_task: 0.25       # so up to four fits share a GPU, as its memory allows; 0 keeps fits on the CPU
  gpu_memory_gb: null       # what fits may plan to use of each GPU; null asks the device

mlflow:
  tracking_uri: null        # null uses SQLite inside the lake, unless MLFLOW_TRACKING_URI is set
  plots: true               # false logs faster; the report has the same charts
  experiment_prefix: null   # what stands before an analysis's name; null is itemlake/, or /Shared/itemlake- on Databricks
  model_schema: null        # CATALOG.SCHEMA, for registered models in Unity Catalog

ingest:
  engine: auto              # or spark, or local to write in this process with no Java; auto chooses by size
  max_bad: 0.05             # the share of bad records above which nothing is written
  strict: false             # true writes nothing if any file cannot be read

responses:                  # which of them the analyses use
  setups: primary           # one of each model's setups; or each, as entrants of their own; or pool, to average them
  prefer: []                # such as [temperature=0]: a setup with these is primary before a fuller or later one
  errors: as-scored         # as the harness scored them, or else missing; or wrong, or missing
  edition: original         # or reviewed, which drops and regrades items as the verdicts say

maintain:
  keep_days: 30             # how far back time travel and `ingest --undo` reach
  keep_fits: null           # the good fits kept for each partition; null keeps all

gates:                      # `itemlake pipeline` exits with 3 when any benchmark passes one; null is no limit
  new_drift: null           # subtasks or items newly flagged by this run; 0 allows none
  new_dif: null
  new_suspects: null
  new_failed_backtests: null
  reliability_fall: null    # since the fit before, such as 0.02
  least_reliability: null   # of Eρ², such as 0.8

suites: {}                  # name: [benchmark, benchmark], analysed together as well as apart

analyses:
  calibration:
    kind: auto              # or rasch, 2pl, 3pl, graded, beta
    priors: true
    guessing: null          # a fixed floor for the 3PL; null estimates one for each item
    clusters: null          # an item attribute, such as passage; the errors then treat whole clusters as sampled
    lineage: lineage        # the model attribute that names relatives; they are inferred where it is empty
    seed: 0
  comparison: {}
  invariance:
    by: [family]            # model attributes, or skill_profile or wrong_answers to learn the groups
    reference: null         # null compares each group with the rest
    lineage: lineage
    mode: standard          # or bbh-study
    fdr: 0.05
    min_group: 20
    purify: true
    multigroup: true        # the configural, metric, scalar and partial fits
    seed: 0
  drift:
    by: [family, quarter, family+quarter]   # model attributes, quarter, or several joined by +
    within: {family: quarter, quarter: family}   # what each grouping's test holds equal
    dates: [released, submitted]   # quarters come from the first of these that any model has
    lineage: lineage
    level: auto             # subtask where there are 4 or more, else item
    min_cohort: 30
    permutations: 99
    fdr: 0.05
    seed: 0
  missingness:
    text_model: tfidf       # or the name or folder of a sentence-transformers model
    outcome: irt            # or best, the predictor with the least held-out loss
    sensitivity: 1.0        # in logits
    seed: 0
  audit:
    weights: {}             # benchmark: {subtask: weight}, compared with the proportional and equal schemes
    guessing: null          # the chance floor for difficulty coverage, such as 0.25
    lineage: lineage
    seed: 0
  rescoring:                # it runs where a benchmark has verdicts, or these are set
    rule: null              # or negative-discrimination, suspect, unanimous
    weights: {}             # benchmark: {item or subtask: weight}
    lineage: lineage
    seed: 0
  dimensions:
    max_factors: 8
    lineage: lineage
    seed: 0
  subsets:
    sizes: [5%]             # shares or counts of items
    strategy: auto          # which is balanced; or random, stratified, information, integrated, coverage, quantiles, regression
    lineage: lineage
    seed: 0
  anomalies:
    baseline: null          # a model attribute that is true for trusted models; null trusts all
    lineage: lineage
    seed: 0
  reliability:
    target: model           # or item
    facets: [model, item, subtask, judge, condition]   # those that vary are used; trials are repeats unless listed
    fixed: [subtask]
    nested: {}              # such as {condition: item}, where labels are reused; otherwise nesting is found
    method: auto            # or henderson, reml
    likelihood: linear      # or binomial, ordinal, ordinal-by-judge
    goal: 0.8
    costs: {score: 1}       # also of one level of a component, such as item or model:item
    lineage: lineage
    seed: 0
  preferences:
    ties: half              # or davidson, drop
    position: false         # true removes the advantage of being shown first
    style: []               # [length] removes that of the longer answer
    prior_sd: 2.0
    period: week            # of Glicko-2: day, week or month
  joint:
    rewards: [reward]       # the metrics that are reward scores
    together: {}            # name: [benchmark, benchmark], whose scores, rewards and battles give one ability
    mode: weighted          # or dualeval
    replicates: 100
    form_share: 0.1         # of the items and prompts, for a short form; null makes none
    seed: 0
  judges:
    humans: null            # the judges to trust; null takes human, human-1 and so on
    families: {}            # judge: family, for self-preference
    features: []            # metrics or item attributes that ought not to sway a judge, such as length
    width: null             # of the interval that more human labels should reach; null is a tenth of the range
    seed: 0
  prediction:
    kind: auto              # or rasch, 2pl, skills, soft-impute, factor, hybrid, lookup, lltm, amortised, twin-tower
    features: null          # the item attributes that explain difficulty, in order; null takes all
    skills: null            # the item attribute that names skills; null takes tags, or else subtask
    lineage: lineage
    text_model: tfidf
    seed: 0
  lineages:
    lineage: lineage        # the model attribute that gives lineages; those of the other models are inferred
  progress:                 # each part runs only where its columns exist
    parts: [index, life, horizons, cost, factors, training]
    modes: {}               # such as {index: epoch, horizons: metr, cost: openhands}, to follow a study's recipe
    benchmarks: null        # those in the index; null takes all
    totals: null            # the benchmarks whose items are themselves benchmarks; null goes by their shape
    anchors: {}             # model: value, for two or more, to fix the index's scale
    chance: {}              # benchmark: the score that guessing earns, such as 0.25
    cost: auto              # or cost, tokens, input_tokens, output_tokens, seconds
    least_coverage: 0.9     # a model is compared if more of its costs are known
    factors: [llm, scaffold, reasoning_effort]   # model attributes; model tests each by itself against the features
    features: [subtask]     # item attributes
    seed: 0
  backtest:
    rerun_at: 0.1           # the share of the data that must change before it runs again; 0 reruns at any change
    form_size: null         # the short form to test; null takes the first of subsets.sizes
    form_strategy: null     # null takes subsets.strategy
    lineage: lineage
    seed: 0
