"""The exceptions that the client raises."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from poolhouse.client.submissions import Submission


class ClientError(Exception):
    """The base class. Its message is written for the participant."""


class SiteUnavailableError(ClientError):
    """The site is unreachable, returned a server error or timed out. A later call may succeed."""

    def __init__(self, message: str, retry_after_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


class RequestRefusedError(ClientError):
    """The site refused the request, for example after the deadline. It stored nothing."""


class AuthenticationError(RequestRefusedError):
    """The token is missing, malformed, expired or revoked."""


class NotFoundError(RequestRefusedError):
    """The task or run does not exist, or the token's user may not see it."""


class ScoresUnavailableError(RequestRefusedError):
    """There are no scores to show. `code` says why, such as "not_released" or "withheld"."""

    def __init__(self, message: str, code: str = "unavailable") -> None:
        super().__init__(message)
        self.code = code


class RunRejectedError(ClientError):
    """The run failed its checks and uses no slot. The message includes the report."""

    def __init__(self, submission: Submission) -> None:
        super().__init__(submission)
        self.submission = submission

    def __str__(self) -> str:
        return "\n".join([self.submission.verdict, *self.submission.report.lines()])
