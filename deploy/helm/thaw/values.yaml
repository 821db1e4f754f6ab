image:
  # Build deploy/docker/Dockerfile, and push it where the cluster can pull it.
  repository: thaw
  # When empty, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 1

# Conversions that run at once in a pod, and further calls that it takes before answering "busy".
workers: 2
queue: 16
# The largest model.
maxUpload: 8GiB
# The time that a stopping pod has to finish its calls.
graceSeconds: 60

# Holds the models and results of the calls under way.
scratchSize: 40Gi

resources:
  requests:
    cpu: "1"
    memory: 1Gi
  limits:
    memory: 4Gi

service:
  port: 50051
  metricsPort: 9090

# Calls are neither encrypted nor authenticated, so this decides who may make them. It needs a
# network plugin that enforces policies.
networkPolicy:
  enabled: true
  # The pods of the release's namespace.
  from:
    - podSelector: {}

nodeSelector: {}
tolerations: []
