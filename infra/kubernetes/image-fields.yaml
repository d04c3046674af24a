# By itself, kustomize rewrites only the images of containers.
images:
  - {kind: ScheduledSparkApplication, path: spec/template/image}
