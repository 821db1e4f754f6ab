apiVersion: v1
kind: Service
metadata:
  {{- include "thaw.metadata" (list . "") | nindent 2 }}
spec:
  selector:
    {{- include "thaw.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: {{ .Values.service.port }}
      targetPort: grpc
      appProtocol: {{ ternary "https" "kubernetes.io/h2c" .Values.tls.enabled }}
    - name: metrics
      port: {{ .Values.service.metricsPort }}
      targetPort: metrics
---
# Names every ready pod, so that a client can spread its calls over them.
apiVersion: v1
kind: Service
metadata:
  {{- include "thaw.metadata" (list . "-headless") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "thaw.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: 50051
