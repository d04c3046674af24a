# For `spark-submit jobs/ingest.py` and `ray job submit -- python jobs/fit.py`. Credentials go in the environment.
# The source files must lie on storage that the driver and the executors see under the same path.
lake: s3://evaluations/lake
spark:
  master: null
ray:
  address: auto
mlflow:
  tracking_uri: http://mlflow:5000
