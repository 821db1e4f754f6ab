"""The tests that need Python: those that TensorFlow and ONNX Runtime judge."""
