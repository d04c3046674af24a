# For KubeRay: a cluster that lasts for one run.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: itemlake-fit
spec:
  entrypoint: python /opt/itemlake/jobs/fit.py --config /opt/itemlake/conf/cluster.yaml
  shutdownAfterJobFinishes: true
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      containers:
        - name: submitter
          image: itemlake
          envFrom: &environment
            - configMapRef: {name: itemlake}
            - secretRef: {name: itemlake}
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          containers:
            - name: head
              image: itemlake
              envFrom: *environment
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: itemlake
                envFrom: *environment
                resources:
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: 1}
