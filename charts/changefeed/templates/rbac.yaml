apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "changefeed.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "changefeed.labels" . | nindent 4 }}
---
# There is no rule for Secrets, which only workers mount, and none that deletes, which the garbage collector does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "changefeed.name" . }}
  labels:
    {{- include "changefeed.labels" . | nindent 4 }}
rules:
  # The patch sets the finalizer.
  - apiGroups: [changefeed.dev]
    resources: [changefeeds]
    verbs: [list, watch, patch]
  # Some clusters ask for the second before an object may block its owner's deletion.
  - apiGroups: [changefeed.dev]
    resources: [changefeeds/status, changefeeds/finalizers]
    verbs: [update]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "changefeed.name" . }}
  labels:
    {{- include "changefeed.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "changefeed.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "changefeed.name" . }}
    namespace: {{ .Release.Namespace | quote }}
