{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "thaw.metadata" (list . "" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "thaw.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
{{- if .Values.alerts.enabled }}
{{- $ours := printf "namespace=%q, job=%q" .Release.Namespace (include "thaw.name" .) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "thaw.metadata" (list . "" .Values.alerts.labels) | nindent 2 }}
spec:
  groups:
    - name: thaw
      rules:
        - alert: ThawDown
          expr: absent(up{ {{- $ours -}} } == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No thaw server answers.
        - alert: ThawFaults
          expr: >-
            sum(rate(thaw_requests_total{ {{- $ours }}, status="INTERNAL"}[10m]))
            / sum(rate(thaw_requests_total{ {{- $ours -}} }[10m])) > 0.01
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Over 1% of calls end in a fault. The log has them at the level "error".
        - alert: ThawBusy
          expr: >-
            sum(rate(thaw_refusals_total{ {{- $ours }}, reason="busy"}[10m]))
            / sum(rate(thaw_requests_total{ {{- $ours -}} }[10m])) > 0.2
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Over 20% of calls are turned away as busy. Add replicas.
        - alert: ThawWorkersKilled
          expr: sum(increase(thaw_worker_restarts_total{ {{- $ours }}, cause="killed"}[15m])) > 3
          labels: {severity: warning}
          annotations:
            summary: Workers are being killed from outside. Check the node's memory.
        - alert: ThawOutOfScratchSpace
          expr: sum(increase(thaw_refusals_total{ {{- $ours }}, reason="scratch-space"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Calls fail for want of scratch space.
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "thaw.metadata" (list . "-dashboard" .Values.dashboard.labels) | nindent 2 }}
data:
  thaw.json: {{ .Files.Get "dashboards/thaw.json" | toJson }}
{{- end }}
