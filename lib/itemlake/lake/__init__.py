"""The Delta tables. Spark writes `responses` and `quarantine`; delta-rs writes the small tables and reads them all."""
