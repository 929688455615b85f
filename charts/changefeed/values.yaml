# One image holds the operator and the worker.
image:
  # Where you pushed the image that the Dockerfile builds.
  repository: changefeed
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. Each must exist in the operator's namespace, and in every namespace that has a feed.
  pullSecrets: []

# The namespaces whose feeds this operator runs. They must exist. Empty means all, and takes a ClusterRole.
watchNamespaces: []

# One replica leads, and the others stand by.
replicas: 2

podDisruptionBudget:
  enabled: true

# Of the operator's pods. Without an affinity, replicas prefer different nodes.
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}

# Of the operator: error, warn, info, debug or trace.
logLevel: info

# Of the operator.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi

worker:
  # A whole reference, such as REGISTRY/changefeed:TAG, to run workers from another image than the operator's.
  image: ""
  logLevel: info
  # Defaults. A feed that has the same key in spec.pod replaces that one whole.
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  # A change of the image or of the above replaces one worker, and then this many at a time. 0 holds them back.
  maxUnavailable: 3
  # How long each new worker must be Ready before the next is replaced.
  minReadySeconds: 10
  # What a feed may name in spec.pod.serviceAccountName: NAME for any namespace, or NAMESPACE/NAME for one.
  allowedServiceAccounts: []

# The roles changefeed-view and changefeed-edit, for people.
userRoles:
  enabled: true
  # Adds them to the built-in view, edit and admin. It has no effect with watchNamespaces.
  aggregate: true

networkPolicy:
  enabled: false
  # Who may scrape the operator and the workers, as the peers of an ingress rule.
  metricsFrom:
    - namespaceSelector: {}
      podSelector:
        matchLabels:
          app.kubernetes.io/name: prometheus
  # Where workers get a policy. These must exist. The default is watchNamespaces.
  feedNamespaces: []
  # Egress rules for workers, which need DNS, the source and the sink. Empty leaves their egress as it is.
  workerEgress: []

# See docs/monitoring.md. The first two need the Prometheus Operator's CRDs.
monitoring:
  podMonitor:
    enabled: false
    # Those by which your Prometheus selects PodMonitors, such as {release: kube-prometheus-stack}.
    labels: {}
    # Such as 30s. The default is Prometheus' own.
    interval: ""
  alerts:
    enabled: false
    # Those by which your Prometheus selects PrometheusRules.
    labels: {}
    # Added to each alert, to route it.
    ruleLabels: {}
    # Where your people can read docs/troubleshooting.md. Each alert links to its section there.
    runbookUrl: docs/troubleshooting.md
    # The lag above which ChangefeedLagging fires. A feed to object storage gets its flush-interval on top.
    lagSeconds: 300
    # Names of alerts to leave out.
    disabled: []
  # A ConfigMap, for Grafana's sidecar to load.
  dashboard:
    enabled: false
    # Where the sidecar looks. The default is the release's namespace.
    namespace: ""
    labels:
      grafana_dashboard: "1"
    annotations: {}

crd:
  # `helm upgrade` updates the CRD, and `helm uninstall` keeps it. Set to false to manage it yourself.
  install: true
