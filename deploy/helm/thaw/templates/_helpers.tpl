{{- /* Short enough for the longest suffix, "-dashboard". */ -}}
{{- define "thaw.name" -}}
{{- ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "thaw.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- /* Takes the root, a suffix for the name, and further labels. */ -}}
{{- define "thaw.metadata" -}}
{{- $root := index . 0 -}}
name: {{ include "thaw.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "thaw.selector" $root | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  {{- range rest (rest .) }}
  {{- with . }}{{ toYaml . | nindent 2 }}{{ end }}
  {{- end }}
{{- end -}}

{{- define "thaw.image" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}

{{- define "thaw.tlsSecret" -}}
{{- .Values.tls.existingSecret | default (printf "%s-tls" (include "thaw.name" .)) -}}
{{- end -}}

{{- define "thaw.tokenSecret" -}}
{{- .Values.token.existingSecret | default (printf "%s-token" (include "thaw.name" .)) -}}
{{- end -}}

{{- define "thaw.podSettings" -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
{{- end -}}

{{- define "thaw.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end -}}
