# Converts the models on a volume through the release "thaw" of the same namespace.
apiVersion: batch/v1
kind: Job
metadata:
  name: convert-models
spec:
  # The command retries a busy server by itself, and a refused model would be refused again.
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: convert
          image: thaw:0.1.0
          command: [thaw]
          args:
            - convert
            - /models/shapes.pb
            - --output-dir=/models/onnx
            - --reports
            - --server=thaw-headless:50051
            - --tls-ca=/etc/thaw/tls/ca.crt
            - --token-file=/etc/thaw/token/token
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models}
            - {name: tls, mountPath: /etc/thaw/tls}
            - {name: token, mountPath: /etc/thaw/token}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: models}
        - name: tls
          secret:
            secretName: thaw-tls
            items: [{key: ca.crt, path: ca.crt}]
        - name: token
          secret: {secretName: thaw-token}
