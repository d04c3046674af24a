# Ingest, run and report in one pod, with local Spark and Ray.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: itemlake
spec:
  schedule: "0 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # A job that hangs would otherwise keep every later one from starting.
      activeDeadlineSeconds: 21600
      # Bad input would fail again, and a retry after a crossed gate would pass and hide it.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: {operator: In, values: [2, 3]}
      template:
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, fsGroup: 1000}
          containers:
            - name: pipeline
              image: itemlake
              args: [itemlake, pipeline, /incoming, --output, /report]
              envFrom:
                - configMapRef: {name: itemlake}
                - secretRef: {name: itemlake}
              resources:
                requests: {cpu: "2", memory: 12Gi}
                # Without a limit, Ray and Spark size themselves to the whole node.
                limits: {cpu: "2", memory: 12Gi}
              volumeMounts:
                - {name: incoming, mountPath: /incoming, readOnly: true}
                - {name: report, mountPath: /report}
                - {name: shared-memory, mountPath: /dev/shm}
          volumes:
            - {name: incoming, persistentVolumeClaim: {claimName: incoming}}
            - {name: report, persistentVolumeClaim: {claimName: report}}
            - {name: shared-memory, emptyDir: {medium: Memory}}
