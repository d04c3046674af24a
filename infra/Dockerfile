# From the repository's root: docker build --file infra/Dockerfile --tag itemlake .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps tini wget \
    && rm -rf /var/lib/apt/lists/*

ENV ITEMLAKE_CACHE=/opt/cache \
    SPARK_HOME=/usr/local/lib/python3.11/site-packages/pyspark \
    DO_NOT_TRACK=true \
    MALLOC_MMAP_THRESHOLD_=33554432 \
    MALLOC_TRIM_THRESHOLD_=268435456 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO=1 \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/

WORKDIR /opt/itemlake
COPY . .
# Among Spark's own JARs, these need no flag on any node.
RUN pip install --no-cache-dir --constraint constraints.txt ".[cluster]" \
    && itemlake setup --s3 \
    && ln -s /opt/cache/jars/*.jar "$SPARK_HOME/jars/"

# The Spark operator starts pods through Spark's own script, which the Python package lacks.
COPY --from=apache/spark:4.1.0 /opt/entrypoint.sh /opt/entrypoint.sh

# Without this file in its home, Ray asks three clouds' metadata addresses where it runs.
RUN useradd --create-home --uid 1000 itemlake \
    && echo "{}" > /home/itemlake/ray_bootstrap_config.yaml \
    && install --directory --owner itemlake /work
USER 1000
WORKDIR /work
ENTRYPOINT ["/opt/entrypoint.sh"]
CMD ["itemlake", "--help"]
