"""The client of thaw-server, which turns TensorFlow models into ONNX and MindSpore Lite."""

from thaw._client import Client, Tls, convert, inspect, split
from thaw._errors import (
    BrokenAnswerError,
    DeadlineError,
    LimitError,
    RefusedError,
    ThawError,
    UnauthenticatedError,
    UnavailableError,
)
from thaw.v1.options_pb2 import ConvertOptions
from thaw.v1.report_pb2 import Diagnostic, Inspection, Report

__all__ = [
    "BrokenAnswerError",
    "Client",
    "ConvertOptions",
    "DeadlineError",
    "Diagnostic",
    "Inspection",
    "LimitError",
    "RefusedError",
    "Report",
    "ThawError",
    "Tls",
    "UnauthenticatedError",
    "UnavailableError",
    "convert",
    "inspect",
    "split",
]
