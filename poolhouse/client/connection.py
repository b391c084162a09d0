"""HTTP requests to one site: authentication, retries, and errors as exceptions."""

import os
import time
from collections.abc import Callable
from typing import Any

lazy import httpx2

from poolhouse.client.errors import (
    AuthenticationError,
    NotFoundError,
    RequestRefusedError,
    ScoresUnavailableError,
    SiteUnavailableError,
)

TOKEN_VARIABLE = "POOLHOUSE_TOKEN"
# Applies to each read or write. A site stores a large upload before it responds.
READ_TIMEOUT_SECONDS = 300
CONNECT_TIMEOUT_SECONDS = 15
# The delay doubles after each retry.
INITIAL_RETRY_SECONDS = 0.5
MAX_RETRY_SECONDS = 60


class Connection:
    """Never follows a redirect, so the token and uploads reach only the host of `url`."""

    def __init__(self, url: str, token: str | None, retry_count: int) -> None:
        self._token_origin = f"the token in {TOKEN_VARIABLE}" if token is None else "the token"
        token = (os.environ.get(TOKEN_VARIABLE, "") if token is None else token).strip()
        if not (token.isascii() and token.isalnum()):
            raise AuthenticationError(
                f"Set {TOKEN_VARIABLE} to an API token from your account page on the site."
            )
        if retry_count < 0:
            raise ValueError(f"retry_count must be at least 0, got {retry_count}")
        self.url, self.retry_count = url.rstrip("/"), retry_count
        self._http_client = httpx2.Client(
            base_url=_parse_api_root(self.url),
            headers={"Authorization": f"Token {token}"},
            timeout=httpx2.Timeout(READ_TIMEOUT_SECONDS, connect=CONNECT_TIMEOUT_SECONDS),
            follow_redirects=False,
        )
        self.host = self._http_client.base_url.netloc.decode()

    def close(self) -> None:
        self._http_client.close()

    def call_with_retries[Result](self, send_attempt: Callable[[], Result]) -> Result:
        """Call the idempotent `send_attempt`, and again after each SiteUnavailableError."""
        for retry_index in range(self.retry_count):
            try:
                return send_attempt()
            except SiteUnavailableError as error:
                delay = max(INITIAL_RETRY_SECONDS * 2**retry_index, error.retry_after_seconds)
                time.sleep(min(delay, MAX_RETRY_SECONDS))
        return send_attempt()

    def get_json(self, path: str, **parameters: Any) -> Any:
        return self.parse_json(self.get_response(path, **parameters))

    def get_response(self, path: str, **parameters: Any) -> httpx2.Response:
        """GET `path` with retries. Query `parameters` that are None are omitted."""
        query = {name: value for name, value in parameters.items() if value is not None}
        return self.call_with_retries(lambda: self.send_request("GET", path, params=query))

    def send_request(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """Send one request. Raises SiteUnavailableError or RequestRefusedError unless it is 2xx."""
        try:
            response = self._http_client.request(method, path, **options)
        except httpx2.RequestError as error:
            raise SiteUnavailableError(f"No answer from {self.host}: {error}") from error
        if response.is_server_error or (response.status_code == 429 and method == "GET"):
            retry_after = response.headers.get("Retry-After", "")
            raise SiteUnavailableError(
                f"{self.host} answered {response.status_code} {response.reason_phrase}.",
                int(retry_after) if retry_after.isdecimal() else 0,
            )
        if not response.is_success:
            raise self._build_refusal(response)
        return response

    def parse_json(self, response: httpx2.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise RequestRefusedError(
                f"{self.host} does not answer as a Poolhouse site does. Check the URL."
            ) from None

    def _build_refusal(self, response: httpx2.Response) -> RequestRefusedError:
        if response.has_redirect_location:
            location = response.headers["Location"]
            return RequestRefusedError(f"{self.host} redirects to {location}. Correct the URL.")
        if response.status_code == 401:
            return AuthenticationError(
                f"The site does not accept {self._token_origin}. Make one on your account page."
            )
        if response.status_code == 413:
            return RequestRefusedError(
                "The file is larger than the site takes. Compress it with gzip."
            )
        body = self.parse_json(response)
        if response.status_code in (404, 410) and isinstance(body, dict) and "code" in body:
            return ScoresUnavailableError(body.get("detail", ""), body["code"])
        if response.status_code == 404:
            return NotFoundError(
                "The site has no such task, or you are on no approved team in it. "
                "Check the URL and the task."
            )
        return RequestRefusedError("\n".join(_extract_error_messages(body)))


def _parse_api_root(url: str) -> httpx2.URL:
    message = f"url must be complete, as in https://example.org, got {url!r}"
    try:
        root = httpx2.URL(f"{url}/api/v1/")
    except httpx2.InvalidURL as error:
        raise ValueError(message) from error
    if root.scheme not in ("http", "https") or not root.host:
        raise ValueError(message)
    return root


def _extract_error_messages(body: Any, label: str = "") -> list[str]:
    """Flatten the error response `body` into messages, each prefixed with its field name."""
    if isinstance(body, dict):
        non_field_keys = ("detail", "non_field_errors")
        return [
            reason
            for field, value in body.items()
            for reason in _extract_error_messages(
                value, label or ("" if field in non_field_keys else f"{field}: ")
            )
        ]
    if isinstance(body, list):
        return [reason for item in body for reason in _extract_error_messages(item, label)]
    return [f"{label}{body}"]
