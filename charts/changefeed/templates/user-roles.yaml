{{- if dig "userRoles" "enabled" true .Values.AsMap }}
{{- $verbs := dict "view" "get, list, watch" "edit" "get, list, watch, create, update, patch, delete, deletecollection" }}
{{- range $namespace := .Values.watchNamespaces | default (list "") }}
{{- range $role, $allowed := $verbs }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ empty $namespace | ternary "ClusterRole" "Role" }}
metadata:
  name: {{ include "changefeed.name" $ | trimSuffix "-operator" }}-{{ $role }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "changefeed.labels" $ | nindent 4 }}
    {{- if and (empty $namespace) (dig "userRoles" "aggregate" true $.Values.AsMap) }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
    {{- end }}
# Not changefeeds/status: it holds the checkpoint's id, by which a lost checkpoint is noticed.
rules:
  - apiGroups: [changefeed.dev]
    resources: [changefeeds]
    verbs: [{{ $allowed }}]
  - apiGroups: [changefeed.dev]
    resources: [changefeeds/scale]
    verbs: [{{ eq $role "edit" | ternary "get, update, patch" "get" }}]
{{- end }}
{{- end }}
{{- end }}
