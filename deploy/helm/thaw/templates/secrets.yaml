{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "thaw.metadata" (list . "-tls") | nindent 2 }}
data:
  {{- with lookup "v1" "Secret" .Release.Namespace (include "thaw.tlsSecret" .) }}
  {{- toYaml .data | nindent 2 }}
  {{- else }}
  {{- $name := include "thaw.name" . }}
  {{- $names := append .Values.tls.extraNames "localhost" }}
  {{- range list $name (print $name "-headless") }}
  {{- $full := printf "%s.%s" . $.Release.Namespace }}
  {{- $names = concat $names (list . $full (print $full ".svc") (print $full ".svc." $.Values.clusterDomain)) }}
  {{- end }}
  {{- $days := int .Values.tls.days }}
  {{- $ca := genCA (print $name "-ca") $days }}
  {{- $cert := genSignedCert $name (list "127.0.0.1") $names $days $ca }}
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $cert.Cert }}
  tls.key: {{ b64enc $cert.Key }}
  {{- end }}
{{- end }}
{{- if and .Values.token.enabled (not .Values.token.existingSecret) }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "thaw.metadata" (list . "-token") | nindent 2 }}
data:
  {{- with lookup "v1" "Secret" .Release.Namespace (include "thaw.tokenSecret" .) }}
  {{- toYaml .data | nindent 2 }}
  {{- else }}
  token: {{ randAlphaNum 43 | b64enc }}
  {{- end }}
{{- end }}
