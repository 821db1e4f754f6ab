apiVersion: v2
name: thaw
description: A gRPC service that turns TensorFlow models into optimised ONNX
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.25.0-0"
