{{- /* With client certificates, the chart has none to call with. */}}
{{- if not .Values.tls.clientCaSecret }}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "thaw.name" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  # Not the server's labels, or the Service would send calls here.
  labels:
    app.kubernetes.io/name: {{ .Chart.Name }}-test
    app.kubernetes.io/instance: {{ .Release.Name | quote }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- include "thaw.podSettings" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: convert
      {{- include "thaw.image" . | nindent 6 }}
      {{- include "thaw.containerSecurity" . | nindent 6 }}
      command: [thaw]
      args:
        - convert
        - /usr/local/share/thaw/shapes.pb
        - --output=/scratch/shapes.onnx
        - --server={{ include "thaw.name" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}
        - --timeout=60
        - --verbose
        {{- if .Values.tls.enabled }}
        - --tls-ca=/etc/thaw/tls/ca.crt
        {{- end }}
        {{- if .Values.token.enabled }}
        - --token-file=/etc/thaw/token/token
        {{- end }}
      resources:
        limits: {cpu: 500m, memory: 128Mi}
      volumeMounts:
        - {name: scratch, mountPath: /scratch}
        {{- if .Values.tls.enabled }}
        - {name: tls, mountPath: /etc/thaw/tls}
        {{- end }}
        {{- if .Values.token.enabled }}
        - {name: token, mountPath: /etc/thaw/token}
        {{- end }}
  volumes:
    - {name: scratch, emptyDir: {}}
    {{- if .Values.tls.enabled }}
    - name: tls
      secret:
        secretName: {{ include "thaw.tlsSecret" . | quote }}
        items: [{key: ca.crt, path: ca.crt}]
    {{- end }}
    {{- if .Values.token.enabled }}
    - name: token
      secret: {secretName: {{ include "thaw.tokenSecret" . | quote }}}
    {{- end }}
{{- end }}
