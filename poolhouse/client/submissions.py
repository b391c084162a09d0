"""Uploading a run at most once, and polling for its verdict."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any, Self
lazy import uuid

from poolhouse.client.connection import Connection
from poolhouse.client.errors import RequestRefusedError, SiteUnavailableError
lazy from cranfield.diagnostics import Report

INITIAL_POLL_SECONDS, MAX_POLL_SECONDS = 0.05, 2.0
UNKNOWN_OUTCOME_ADVICE = "Look at the task's runs before you send the file again."


class RunWarning(UserWarning):
    """The site accepted a run, and its report has warnings."""


@dataclass(frozen=True)
class Submission:
    """One upload. `state` is checking, accepted, rejected or failed."""

    id: int
    name: str
    state: str
    verdict: str
    receipt_url: str
    run_id: int | None = field(repr=False)
    sha256: str = field(repr=False)
    arrived_at: str = field(repr=False)
    report: Report = field(repr=False)

    @classmethod
    def from_response(cls, body: dict[str, Any], site_url: str) -> Self:
        return cls(
            id=body["id"],
            name=body["name"] or body["file_name"],
            state=body["state"],
            verdict=body["verdict"],
            receipt_url=site_url + body["receipt"],
            run_id=body["run"],
            sha256=body["sha256"],
            arrived_at=body["arrived_at"],
            report=Report.from_dict(body["report"] or {"file": body["file_name"], "problems": []}),
        )


def upload_file(
    connection: Connection, path: str, file_name: str, file: IO[bytes], fields: dict[str, Any]
) -> Submission:
    """POST the seekable `file` to `path`. All attempts share an idempotency key."""
    key, is_retry = str(uuid.uuid4()), False

    def send_attempt() -> dict[str, Any]:
        nonlocal is_retry
        # The key alone prevents a second submission. The lookup avoids sending the file again.
        if is_retry and (body := _find_upload(connection, path, key)):
            return body
        is_retry = True
        file.seek(0)
        response = connection.send_request(
            "POST",
            path,
            data=fields,
            files={"file": (file_name, file)},
            headers={"Idempotency-Key": key},
        )
        return connection.parse_json(response)

    try:
        return Submission.from_response(connection.call_with_retries(send_attempt), connection.url)
    except SiteUnavailableError as error:
        raise SiteUnavailableError(f"{error}\n{UNKNOWN_OUTCOME_ADVICE}") from error


def _find_upload(connection: Connection, path: str, key: str) -> dict[str, Any] | None:
    response = connection.send_request("GET", path, params={"idempotency_key": key})
    if not (uploads := connection.parse_json(response)["results"]):
        return None
    if uploads[0].get("idempotency_key") != key:
        raise RequestRefusedError(
            "The response to the upload was lost, and this site's version does not support "
            f"idempotency keys. {UNKNOWN_OUTCOME_ADVICE}"
        )
    return uploads[0]


def iterate_polls(timeout: float) -> Iterator[None]:
    """Yield after increasing delays, until `timeout` seconds have passed."""
    deadline, delay = time.monotonic() + timeout, INITIAL_POLL_SECONDS
    while (remaining_seconds := deadline - time.monotonic()) > 0:
        time.sleep(min(delay, remaining_seconds))
        delay = min(delay * 1.3, MAX_POLL_SECONDS)
        yield


def poll_for_verdict(
    connection: Connection, path: str, submission: Submission, timeout: float
) -> Submission:
    """Return `submission` once it is checked. Raises SiteUnavailableError after `timeout`."""
    if submission.state != "checking":
        return submission
    for _ in iterate_polls(timeout):
        # The upload is already stored, so keep polling while the site restarts.
        with suppress(SiteUnavailableError):
            body = connection.parse_json(connection.send_request("GET", f"{path}{submission.id}/"))
            if body["state"] != "checking":
                return Submission.from_response(body, connection.url)
    raise SiteUnavailableError(
        f"There is no verdict yet. The upload stands: follow it at {submission.receipt_url}"
    )
