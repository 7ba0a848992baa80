# A first install sets slack.existingSecret and slack.channel. docs/setup.md has the steps.

slack:
  # A Secret with the key bot-token, and app-token (Socket Mode) or signing-secret (HTTP).
  # Empty: alerts are written to the bot's log.
  existingSecret: ""
  # Where alerts go when no route matches: an ID such as C0123ABCD, or "#name".
  channel: ""

cluster:
  # Shown in messages. Clusters that share a NATS server each need their own name.
  name: cluster
  # Printed as --context in the commands of fixes.
  context: ""

# Any other key of config.example.yaml, such as {alerts: {grace: 5m}}. These go into a ConfigMap.
settings:
  log:
    format: json

nats:
  # Empty: one pod, with NATS and the watcher inside it.
  # Set: a watcher and bot.replicas bots, on these JetStream servers (with commas between them).
  url: ""
  # Copies of the stream and the key-value store: 3 on a three-node NATS cluster.
  replicas: 1
  # A Secret with the keys user and password, or token.
  existingSecret: ""
  # A Secret with the key nats.creds.
  credentialsSecret: ""
  tls:
    # A Secret with the key ca.crt: the authority that signed the servers' certificates.
    caSecret: ""
    # A kubernetes.io/tls Secret with a client certificate.
    clientSecret: ""

# Where the embedded NATS server keeps incidents. Not used with nats.url.
persistence:
  # false: an emptyDir, so a new pod forgets what was announced.
  enabled: true
  size: 1Gi
  # Empty: the cluster's default.
  storageClass: ""
  existingClaim: ""

image:
  repository: whypending
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

bot:
  # Used with nats.url. Slack allows an app ten sockets, over all clusters.
  replicas: 2
  # docs/performance.md gives the memory needed by size of cluster.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}

# Used with nats.url.
watcher:
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}

# The bot must not itself be Pending when the cluster is full, so it may preempt ordinary pods.
priorityClass:
  # false: use the existing class of this name, or none if it is empty.
  create: true
  name: ""
  value: 1000000

podDisruptionBudget:
  enabled: true

# Only for Slack's HTTP transport. It exposes /slack and nothing else.
ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

# For the Prometheus operator.
podMonitor:
  enabled: false
  labels: {}

# The rest applies to every pod.

# More variables, such as OTEL_EXPORTER_OTLP_ENDPOINT or HTTPS_PROXY.
extraEnv: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
# On OpenShift, set the three IDs to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
