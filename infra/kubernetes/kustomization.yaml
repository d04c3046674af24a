# Needs a Secret `itemlake` (the AWS variables and RAY_AUTH_TOKEN) and volume claims `incoming` and `report`.
# Keep cronjob.yaml for one pod, or the other two for the Spark operator and KubeRay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cronjob.yaml
  - spark-ingest.yaml
  - ray-fit.yaml
configurations: [image-fields.yaml]
images:
  - name: itemlake
    newName: registry.example/itemlake
configMapGenerator:
  - name: itemlake
    options: {disableNameSuffixHash: true}
    literals:
      - ITEMLAKE_LAKE=s3://evaluations/lake
      - MLFLOW_TRACKING_URI=http://mlflow:5000
