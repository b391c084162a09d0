"""A participant's client for a site's API. It imports no Django, and pandas only on first use."""

from poolhouse.client.errors import (
    AuthenticationError,
    ClientError,
    NotFoundError,
    RequestRefusedError,
    RunRejectedError,
    ScoresUnavailableError,
    SiteUnavailableError,
)
from poolhouse.client.submissions import RunWarning, Submission
from poolhouse.client.tasks import Client, Task

__all__ = [
    "AuthenticationError",
    "Client",
    "ClientError",
    "NotFoundError",
    "RequestRefusedError",
    "RunRejectedError",
    "RunWarning",
    "ScoresUnavailableError",
    "SiteUnavailableError",
    "Submission",
    "Task",
]
