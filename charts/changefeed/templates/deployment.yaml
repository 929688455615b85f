apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "changefeed.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "changefeed.labels" . | nindent 4 }}
spec:
  # The operator elects no leader, so two must not run at once. Feeds keep running while it is away.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "changefeed.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "changefeed.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "changefeed.name" . }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: {{ include "changefeed.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/local/bin/changefeed-operator]
          args:
            - "--listen=[::]:8080"
            - "--worker-image={{ include "changefeed.image" . }}"
            - "--worker-image-pull-policy={{ .Values.image.pullPolicy }}"
            - "--worker-log-level={{ .Values.worker.logLevel }}"
            {{- range .Values.image.pullSecrets }}
            - "--worker-image-pull-secret={{ . }}"
            {{- end }}
            {{- range .Values.worker.allowedServiceAccounts }}
            - "--allow-service-account={{ . }}"
            {{- end }}
          env:
            - name: RUST_LOG
              value: {{ .Values.logLevel }}
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
            periodSeconds: 2
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
