"""MLflow, which is filled from the lake."""
