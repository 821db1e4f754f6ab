"""Editing a SavedModel that TensorFlow wrote."""

from google.protobuf import text_format
from tensorflow.core.protobuf import saved_model_pb2


def rewrite_as_text(folder):
    """Not by the builder's as_text, which leaves quotes unescaped with some protobuf versions."""
    binary = folder / "saved_model.pb"
    message = saved_model_pb2.SavedModel.FromString(binary.read_bytes())
    (folder / "saved_model.pbtxt").write_text(text_format.MessageToString(message), "utf-8")
    binary.unlink()
