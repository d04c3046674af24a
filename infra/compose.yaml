# The whole stack on one machine. Export the four secrets named below, and put results in infra/incoming. Then:
#   docker compose --file infra/compose.yaml up --build --detach
#   docker compose --file infra/compose.yaml run --rm pipeline
name: itemlake

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?}

x-node: &node
  image: itemlake
  pull_policy: never
  shm_size: 2gb
  environment:
    <<: *keys
    AWS_ALLOW_HTTP: "true"
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_REGION: us-east-1
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?}
  volumes:
    - ./incoming:/incoming:ro
    - work:/work

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    command: server -s3 -dir=/data -ip=s3 -master.telemetry=false
    environment: *keys
    volumes: [lake:/data]
    healthcheck: {test: "wget -q --spider http://s3:8333/status", interval: 5s, retries: 24}

  bucket:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [sh, -c, "echo s3.bucket.create -name evaluations | weed shell -master=s3:9333"]
    depends_on: {s3: {condition: service_healthy}}

  postgres:
    image: postgres:17
    environment: {POSTGRES_PASSWORD: "${PGPASSWORD:?}"}
    volumes: [runs:/var/lib/postgresql/data]
    healthcheck: {test: "pg_isready -h 127.0.0.1", interval: 5s, retries: 24}

  mlflow:
    image: itemlake
    build: {context: .., dockerfile: infra/Dockerfile}
    command: mlflow server --host 0.0.0.0 --allowed-hosts mlflow:5000,127.0.0.1:5000,localhost:5000 --artifacts-destination /work
    environment:
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://postgres@postgres/postgres
      PGPASSWORD: ${PGPASSWORD:?}
    ports: ["127.0.0.1:5000:5000"]
    volumes: [artifacts:/work]
    depends_on: {postgres: {condition: service_healthy}}

  spark:
    <<: *node
    command: spark-class org.apache.spark.deploy.master.Master --host spark

  spark-worker:
    <<: *node
    command: spark-class org.apache.spark.deploy.worker.Worker spark://spark:7077 --work-dir /tmp/spark
    depends_on: [spark]

  ray:
    <<: *node
    command: ray start --block --head --num-cpus=0 --port=6379 --dashboard-host=ray

  ray-worker:
    <<: *node
    command: ray start --block --address=ray:6379
    deploy: {replicas: 2}
    depends_on: [ray]

  # A Ray driver needs a node of the cluster beside it.
  pipeline:
    <<: *node
    profiles: [job]
    command:
      - sh
      - -c
      - >-
        ray start --num-cpus=0 --address=ray:6379 > /dev/null &&
        PYSPARK_SUBMIT_ARGS="--master spark://spark:7077 --conf spark.driver.host=$$(hostname -i) pyspark-shell"
        itemlake pipeline /incoming --config /opt/itemlake/conf/cluster.yaml --output /work/report
    depends_on: {bucket: {condition: service_completed_successfully}}

volumes:
  artifacts:
  lake:
  runs:
  work:
