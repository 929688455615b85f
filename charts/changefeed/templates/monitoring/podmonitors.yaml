{{- $monitor := (.Values.monitoring).podMonitor | default dict }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "changefeed.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "changefeed.labelsWith" (list . $monitor.labels) | nindent 4 }}
spec:
  namespaceSelector:
    matchNames: [{{ .Release.Namespace | quote }}]
  selector:
    matchLabels:
      {{- include "changefeed.selectorLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      {{- with $monitor.interval }}
      interval: {{ . }}
      {{- end }}
      # A feed's series keep the feed's namespace, and not the operator's.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: changefeed-operator}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "changefeed.name" . | trimSuffix "-operator" }}-workers
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "changefeed.labelsWith" (list . $monitor.labels) | nindent 4 }}
spec:
  namespaceSelector:
    {{- with .Values.watchNamespaces }}
    matchNames: {{ toJson . }}
    {{- else }}
    any: true
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/managed-by: changefeed-operator
      app.kubernetes.io/component: worker
  podMetricsEndpoints:
    - port: http
      {{- with $monitor.interval }}
      interval: {{ . }}
      {{- end }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: changefeed-worker}
        - {action: replace, targetLabel: feed, sourceLabels: [__meta_kubernetes_pod_label_changefeed_dev_feed]}
        - {action: replace, targetLabel: worker, sourceLabels: [__meta_kubernetes_pod_label_changefeed_dev_worker]}
{{- end }}
