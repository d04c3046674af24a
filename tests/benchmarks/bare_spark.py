"""The peer of an ingest: read a CSV file and write it to Delta, with no checks. Run as a module."""

import json
import sys
import time

from itemlake.config import load_config
from itemlake.lake.spark import spark_session
from itemlake.lake.store import Store

if __name__ == "__main__":
    source, target, writers = sys.argv[1:]
    spark, start = spark_session(load_config().spark, Store.at(target)), time.perf_counter()
    spark.conf.set("spark.sql.maxConcurrentOutputFileWriters", writers)
    rows = spark.read.csv(source, "benchmark string, model string, item string, score double", header=True)
    rows.write.format("delta").partitionBy("benchmark").save(target)
    print(json.dumps(time.perf_counter() - start))
