# Settings for the bot and the watcher. Every value shown is the default, so set only what differs.
#
# Name this file with --config or WHYPENDING_CONFIG. Each key is also an environment variable,
# which wins over the file: slack.bot_token is WHYPENDING_SLACK_BOT_TOKEN. In a variable, write a
# list of words with commas (a,b), and any other list or map as YAML or JSON.
# An unknown key or a bad value stops start-up.

cluster:
  # Shown in messages. Clusters that share a NATS server each need their own name.
  name: cluster
  # Printed as --context in the commands of fixes. It doesn't choose the cluster: the services
  # find that as kubectl does, or from inside their pod.
  context: ""

nats:
  # Servers, with commas between them. Empty: the bot embeds a server and runs the watcher itself.
  url: ""
  # Where the embedded server keeps incidents. Empty: they are lost on exit.
  store_dir: ""
  # Sign in with a .creds file, a user and password, or a token.
  credentials_file: ""
  user: ""
  password: ""
  token: ""
  tls:
    # PEM files: the authority that signed the server's certificate, and a client certificate.
    ca_file: ""
    cert_file: ""
    key_file: ""
  # Copies of the stream and the key-value store: 3 on a three-node NATS cluster.
  replicas: 1

slack:
  # The xoxb- token. Empty: messages are printed to the terminal.
  bot_token: ""
  # Where alerts go when no route matches: an ID such as C0123ABCD, or "#name" in quotes.
  channel: ""
  # The xapp- token. Set it to take commands over Socket Mode.
  app_token: ""
  # Set it to take commands over HTTP, at /slack/commands and /slack/interactions.
  # With neither this nor app_token, the bot posts alerts and takes questions over NATS only.
  signing_secret: ""
  # Another Web API, such as GovSlack's.
  api_url: https://slack.com/api/
  # The channels that a workload or namespace may choose with the annotation whypending.io/channel.
  allowed_channels: []

http:
  # Serves /healthz, /readyz and /metrics, and on the bot Slack's routes.
  addr: ":8080"

alerts:
  # How long a pod must be stuck before anything is posted.
  grace: 2m
  # A workload that is stuck again this soon after resolving reopens its thread.
  relapse: 30m
  # The time between reminders of what stays stuck. 0: none.
  reminder: 0
  # Pods of a lower priority, such as overprovisioning filler, get no alert.
  min_priority: 0
  # How often stuck workloads and open incidents are checked, whether or not a signal came.
  sweep: 30s
  # How long a workload must look healthy before its alert is marked Resolved.
  resolve_after: 15s
  # How long the Snooze button silences a thread.
  snooze: 4h

# The first route that matches chooses an alert's channel. A condition left out matches all.
routes: []
#  - cluster: prod
#    namespaces: [shop, "team-*"]
#    labels: {app.kubernetes.io/part-of: checkout}
#    channel: "#checkout-oncall"

# Links shown with each alert. A URL can hold {cluster}, {namespace}, {kind}, {name} and {cause}.
links: []
#  - title: Dashboard
#    url: https://grafana.example.com/d/pods?var-namespace={namespace}&var-workload={name}

access:
  # With no rules, anyone in the workspace may ask about anything. With rules, a person sees only
  # the namespaces of the rules that match them. users and channels hold Slack IDs; one left out
  # matches all.
  rules: []
  #  - channels: [C0123ABCD]
  #    namespaces: [shop, "team-*"]
  #  - users: [U0123ABCD]
  #    namespaces: ["*"]
  # On Enterprise Grid, the IDs of other workspaces whose people may ask.
  teams: []
  # Commands and clicks that one person may send in a minute. 0: no limit.
  rate_limit: 30

analysis:
  # Fixes never to offer: a kind (add-nodes), or a kind and its subject (tolerate=workload).
  avoid: []
  # The time that the fix search may take for one workload. The answer says when it ran out.
  budget: 2s
  # Schedulers, besides default-scheduler, that run the default filters.
  schedulers: []
  # Keep taint values out of messages.
  redact_taint_values: false

# Facts about Cluster Autoscaler that the Kubernetes API doesn't show.
autoscaler:
  # The node label that names a group, where the providers' usual labels don't.
  pool_label: ""
  # Its --namespace and --status-config-map-name.
  status_config_map: kube-system/cluster-autoscaler-status
  # Its --expendable-pods-priority-cutoff.
  priority_cutoff: -10
  # Its --max-nodes-total. 0: no limit.
  max_nodes: 0
  # The upper ends of its --cores-total and --memory-total, such as {cpu: 400, memory: 1600Gi}.
  max_resources: {}
  # Its --max-node-provision-time: a node that takes longer is overdue.
  provision_time: 15m
  # What a node looks like, for groups that can be at zero. capacity is optional.
  groups: []
  #  - name: gpu
  #    labels: {topology.kubernetes.io/zone: eu-west-1a}
  #    taints: ["nvidia.com/gpu=true:NoSchedule"]
  #    capacity: {cpu: 8, memory: 32Gi}
  #    allocatable: {cpu: 7910m, memory: 30Gi, pods: 58, nvidia.com/gpu: 1}

log:
  # debug, info, warn or error.
  level: info
  # text or json.
  format: text
