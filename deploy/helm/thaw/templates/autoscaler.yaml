{{- with .Values.autoscaling }}
{{- if .enabled }}
{{- if not (or .targetCpu .targetQueueDepth) }}
{{- fail "autoscaling needs targetCpu or targetQueueDepth" }}
{{- end }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "thaw.metadata" (list $ "") | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "thaw.name" $ }}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  metrics:
    {{- with .targetCpu }}
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ . }}}
    {{- end }}
    {{- with .targetQueueDepth }}
    - type: Pods
      pods:
        metric: {name: thaw_queue_depth}
        target: {type: AverageValue, averageValue: {{ quote . }}}
    {{- end }}
{{- end }}
{{- end }}
