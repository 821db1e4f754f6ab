{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "thaw.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "thaw.selector" . | nindent 6 }}
  # The server makes no connections of its own.
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: metrics
    {{- /* An empty "from" would admit everyone. */}}
    {{- with .Values.networkPolicy.from }}
    - from: {{ toJson . }}
      ports:
        - port: grpc
    {{- end }}
{{- end }}
