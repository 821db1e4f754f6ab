image:
  # Build deploy/docker/Dockerfile, and push it where the cluster can pull it.
  repository: thaw
  # When empty, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Unused with autoscaling.
replicas: 2

# Settings of thaw-server, named as its flags; docs/api.md lists them. Workers, their memory and the
# bytes in flight follow from `resources.limits` unless they are set here.
server:
  queue: 16
  max-upload: 8GiB
  max-unpacked: 8GiB
  max-output: 8GiB

# The time that a stopping pod has to finish its calls.
graceSeconds: 120

resources:
  requests:
    cpu: "1"
    memory: 4Gi
    ephemeral-storage: 1Gi
  limits:
    cpu: "2"
    memory: 4Gi

# The volume for the models and results of the calls under way. Its files have no names, so the
# kubelet does not count them against an emptyDir's size. For a hard bound, give a volume of its own:
#   scratch:
#     ephemeral:
#       volumeClaimTemplate:
#         spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 40Gi}}}
# When empty, an emptyDir.
scratch: {}

tls:
  enabled: true
  # A Secret with tls.crt, tls.key and ca.crt, such as cert-manager writes. When empty, the chart
  # makes one at the first install, and keeps it on upgrades.
  existingSecret: ""
  # Further names for the certificate that the chart makes.
  extraNames: []
  days: 3650
  # A Secret whose ca.crt must have signed every client's certificate.
  clientCaSecret: ""

token:
  enabled: true
  # A Secret whose key "token" holds the bearer tokens, one a line. When empty, the chart makes one
  # at the first install, and keeps it on upgrades.
  existingSecret: ""

# Needed to go without TLS, or without both tokens and client certificates, as behind a mesh.
insecure: false

service:
  port: 50051
  metricsPort: 9090
clusterDomain: cluster.local

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  # Percent of the CPU request; 0 for none.
  targetCpu: 70
  # Waiting jobs for each pod; 0 for none. Needs an adapter that serves thaw_queue_depth as a
  # custom metric.
  targetQueueDepth: 0

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# Pods are spread evenly over these, where the cluster allows.
spreadOver:
  - topology.kubernetes.io/zone
  - kubernetes.io/hostname

# Needs a network plugin that enforces policies. The server may make no connections of its own.
networkPolicy:
  enabled: true
  # Who may call: by default the pods of the release's namespace. For those of all namespaces, give
  # `- namespaceSelector: {}`.
  from:
    - podSelector: {}
  # Who may read metrics.
  metricsFrom:
    - namespaceSelector: {}

# The first two need the Prometheus Operator, and the dashboard needs Grafana's sidecar.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
