# One image holds the operator and the worker.
image:
  # Where you pushed the image that the Dockerfile builds.
  repository: changefeed
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets. Each must exist in the operator's namespace, and in every namespace that has a feed.
  pullSecrets: []

# Of the operator: error, warn, info, debug or trace.
logLevel: info

# Of the operator. A feed sets its worker's in spec.pod.resources.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi

worker:
  # Changing it replaces every worker.
  logLevel: info
  # What a feed may name in spec.pod.serviceAccountName: NAME for any namespace, or NAMESPACE/NAME for one.
  allowedServiceAccounts: []

crd:
  # `helm upgrade` updates the CRD, and `helm uninstall` keeps it. Set to false to manage it yourself.
  install: true
