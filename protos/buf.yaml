version: v2
modules:
  - path: .
    # These are TensorFlow's messages, under TensorFlow's names.
    excludes:
      - tensorflow
lint:
  use:
    - STANDARD
breaking:
  use:
    - FILE
