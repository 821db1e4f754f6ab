"""What the Python suites share. Importing it sets TensorFlow up as the judge."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["CUDA_VISIBLE_DEVICES"] = "-1"
# oneDNN replaces TensorFlow's own kernels on some CPUs only, and treats NaN differently.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
