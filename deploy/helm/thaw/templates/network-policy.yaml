{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "thaw.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "thaw.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: {{ .Chart.Name }}-test
              app.kubernetes.io/instance: {{ .Release.Name | quote }}
        {{- range .Values.networkPolicy.from }}
        - {{ toJson . }}
        {{- end }}
      ports:
        - port: grpc
    {{- /* An empty "from" would admit everyone. */}}
    {{- with .Values.networkPolicy.metricsFrom }}
    - from: {{ toJson . }}
      ports:
        - port: metrics
    {{- end }}
{{- end }}
