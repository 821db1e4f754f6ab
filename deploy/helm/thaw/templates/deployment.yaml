{{- $tls := .Values.tls }}
{{- if and $tls.clientCaSecret (not $tls.enabled) }}
{{- fail "tls.clientCaSecret needs tls.enabled" }}
{{- end }}
{{- if not (or .Values.insecure (and $tls.enabled (or .Values.token.enabled $tls.clientCaSecret))) }}
{{- fail "the server needs TLS, with tokens or client certificates; or else set insecure=true" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "thaw.metadata" (list . "") | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 25%
  selector:
    matchLabels:
      {{- include "thaw.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "thaw.selector" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "thaw.podSettings" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.graceSeconds 5 }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        {{- range .Values.spreadOver }}
        - topologyKey: {{ quote . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "thaw.selector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: server
          {{- include "thaw.image" . | nindent 10 }}
          {{- include "thaw.containerSecurity" . | nindent 10 }}
          args:
            - --listen=0.0.0.0:50051
            - --metrics-listen=0.0.0.0:9090
            - --scratch-dir=/scratch
            - --grace-seconds={{ .Values.graceSeconds }}
            {{- if $tls.enabled }}
            - --tls-cert=/etc/thaw/tls/tls.crt
            - --tls-key=/etc/thaw/tls/tls.key
            {{- end }}
            {{- if $tls.clientCaSecret }}
            - --tls-client-ca=/etc/thaw/client-ca/ca.crt
            {{- end }}
            {{- if .Values.token.enabled }}
            - --token-file=/etc/thaw/token/token
            {{- end }}
            {{- if .Values.insecure }}
            - --insecure
            {{- end }}
            {{- /* Helm would print a large number as 1e+07. */}}
            {{- range $name, $value := .Values.server }}
            - --{{ $name }}={{ kindIs "string" $value | ternary $value (int64 $value) }}
            {{- end }}
          ports:
            - name: grpc
              containerPort: 50051
            - name: metrics
              containerPort: 9090
          livenessProbe:
            httpGet:
              path: /healthz
              port: metrics
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: metrics
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
            {{- if $tls.enabled }}
            - {name: tls, mountPath: /etc/thaw/tls, readOnly: true}
            {{- end }}
            {{- if $tls.clientCaSecret }}
            - {name: client-ca, mountPath: /etc/thaw/client-ca, readOnly: true}
            {{- end }}
            {{- if .Values.token.enabled }}
            - {name: token, mountPath: /etc/thaw/token, readOnly: true}
            {{- end }}
      volumes:
        - name: scratch
          {{- .Values.scratch | default (dict "emptyDir" dict) | toYaml | nindent 10 }}
        {{- if $tls.enabled }}
        - name: tls
          secret: {secretName: {{ include "thaw.tlsSecret" . | quote }}, defaultMode: 0440}
        {{- end }}
        {{- with $tls.clientCaSecret }}
        - name: client-ca
          secret:
            secretName: {{ quote . }}
            items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
        {{- if .Values.token.enabled }}
        - name: token
          secret: {secretName: {{ include "thaw.tokenSecret" . | quote }}, defaultMode: 0440}
        {{- end }}
