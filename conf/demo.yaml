# What `itemlake demo` uses unless it is given --config.
ingest:
  engine: spark
ray:
  engine: ray
analyses:
  invariance:
    reference: sim-alder
  drift:
    by: [family, quarter]
