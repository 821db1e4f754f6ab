apiVersion: v1
kind: Service
metadata:
  {{- include "thaw.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "thaw.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: {{ .Values.service.port }}
      targetPort: grpc
      appProtocol: kubernetes.io/h2c
    - name: metrics
      port: {{ .Values.service.metricsPort }}
      targetPort: metrics
