# What `itemlake demo` uses unless it is given --config.
analyses:
  invariance:
    reference: sim-alder
  drift:
    by: [family, quarter]
