"""The ways in which a call fails."""

from collections.abc import Sequence

from thaw.v1.report_pb2 import Diagnostic, Report


class ThawError(Exception):
    """The base of the rest; by itself, a fault in the server.

    `report` is that of a refused conversion, as far as it got.
    """

    def __init__(
        self, message: str, diagnostics: Sequence[Diagnostic] = (), report: Report | None = None
    ) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)
        self.report = report


class RefusedError(ThawError):
    """The model or the options were refused, and will be next time too."""


class LimitError(RefusedError):
    """The model is past one of the server's limits."""


class UnavailableError(ThawError):
    """Every server stayed unreachable or busy."""


class UnauthenticatedError(ThawError):
    """The token is missing or unknown."""


class DeadlineError(ThawError):
    """The timeout passed, or the server's limit on a caller that stalls."""


class BrokenAnswerError(ThawError):
    """Bytes were damaged on the way, or the server broke the protocol."""
