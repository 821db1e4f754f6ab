"""The differential suite: seeded TensorFlow graphs, converted and compared. See README.md."""

import tests.support  # noqa: F401  It must come before TensorFlow.
