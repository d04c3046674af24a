# A template for `spark-submit jobs/ingest.py` and `ray job submit -- python jobs/fit.py`.
# The lake and the source files must lie on storage that every node sees under the same path.
lake: /mnt/shared/lake
spark:
  master: null
ray:
  address: auto
mlflow:
  tracking_uri: http://mlflow.example:5000
