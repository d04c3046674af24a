"""The statistics: arrays in, frozen results out. Nothing here knows of Spark, Ray or MLflow."""
