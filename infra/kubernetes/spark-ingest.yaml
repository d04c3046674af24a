# For the Kubeflow Spark operator.
apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
metadata:
  name: itemlake-ingest
spec:
  schedule: "0 * * * *"
  concurrencyPolicy: Forbid
  template:
    type: Python
    mode: cluster
    image: itemlake
    sparkVersion: "4.1.4"
    mainApplicationFile: local:///opt/itemlake/jobs/ingest.py
    arguments: [/incoming, --config, /opt/itemlake/conf/cluster.yaml]
    restartPolicy: {type: Never}
    volumes:
      - {name: incoming, persistentVolumeClaim: {claimName: incoming}}
    driver:
      serviceAccount: spark-operator-spark
      cores: 1
      memory: 2g
      memoryOverhead: 4g
      envFrom: &environment
        - configMapRef: {name: itemlake}
        - secretRef: {name: itemlake}
      volumeMounts: &mounts
        - {name: incoming, mountPath: /incoming, readOnly: true}
    executor:
      instances: 2
      cores: 2
      memory: 4g
      memoryOverhead: 2g
      envFrom: *environment
      volumeMounts: *mounts
