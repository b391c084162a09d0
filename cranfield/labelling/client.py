"""A thread-safe client of the chat completions API, with retries and a shared rate limit."""

# Every process of a site imports this module, and few send a request.
__lazy_modules__ = ["httpx2"]

import json
import math
import random
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Self

import httpx2

from cranfield.diagnostics import escape_unprintable
from cranfield.labelling.endpoint import API_KEY_VARIABLE, URL_VARIABLE, ModelEndpoint
from cranfield.labelling.messages import BYTES_PER_TOKEN, ChatReply, ChatRequest

MAX_RESPONSE_BYTES = 2**21
MAX_ERROR_CHARACTERS = 300
MAX_NAME_CHARACTERS = 200
MAX_TOKEN_COUNT = 2**31 - 1
# A shorter key is a placeholder such as "1", and redacting it would corrupt replies.
MIN_SECRET_LENGTH = 8
REDACTED = "[redacted]"
# Databases cannot store these.
UNSTORABLE_CHARACTER = re.compile(r"[\x00\ud800-\udfff]")
REJECTED_STATUSES = {400, 413, 422}
TRANSIENT_CLIENT_STATUSES = {408, 409}


class EndpointError(Exception):
    """No request can succeed, as with a wrong key or an unknown model."""


class RequestError(Exception):
    """One request got no reply."""


class RejectedRequestError(RequestError):
    """The server rejected the request's content, for example as too long. It is not retried."""


class TransientRequestError(RequestError):
    """A timeout, a connection error, a server error or a malformed response."""


class RequestCancelledError(Exception):
    """`ChatClient.cancel` was called before the request was sent or retried."""


class _RateLimitError(Exception):
    pass


@dataclass(frozen=True)
class RetryPolicy:
    # Per request. Responses with status 429 do not count.
    max_attempts: int = 4
    initial_delay_seconds: float = 1
    max_delay_seconds: float = 60
    # The longest period without a reply that rate limits may impose.
    max_rate_limit_seconds: float = 3600

    def compute_delay(self, failure_count: int) -> float:
        """Return the exponential backoff in seconds, with jitter, after `failure_count` >= 1."""
        delay = self.initial_delay_seconds * 2 ** min(failure_count - 1, 20)
        return min(delay, self.max_delay_seconds) * random.uniform(0.75, 1)


DEFAULT_RETRY_POLICY = RetryPolicy()


def parse_retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that `Retry-After` asks for, or None if it is absent or malformed.

    An HTTP date is relative to the response's `Date`, if any, because clocks may differ.
    """
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    if (retry_at := _parse_http_date(value)) is None:
        return None
    now = _parse_http_date(headers.get("Date", "")) or datetime.now(UTC)
    return max((retry_at - now).total_seconds(), 0)


def _parse_http_date(value: str) -> datetime | None:
    try:
        parsed_date = parsedate_to_datetime(value)
    except ValueError, OverflowError:
        return None
    return parsed_date if parsed_date.tzinfo else parsed_date.replace(tzinfo=UTC)


class ChatClient:
    """Sends requests to one endpoint. Its replies and errors never contain the API key."""

    def __init__(
        self,
        endpoint: ModelEndpoint,
        timeout_seconds: float,
        retry_policy: RetryPolicy | None = None,
    ) -> None:
        self._endpoint, self._timeout_seconds = endpoint, timeout_seconds
        self._retry_policy = retry_policy or DEFAULT_RETRY_POLICY
        self._cancelled, self._lock = threading.Event(), threading.Lock()
        # Monotonic times: no request is sent before the first, and rate limits began at the second.
        self._paused_until = 0.0
        self._rate_limited_since: float | None = None
        # Totals of the attempts that timed out after they were sent, which may be billed.
        self.timed_out_requests = self.timed_out_tokens = 0
        authorization = {"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {}
        self._http_client = httpx2.Client(
            headers={"Content-Type": "application/json", **authorization},
            timeout=timeout_seconds,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            follow_redirects=False,
            # A proxy from the environment only tunnels HTTPS, but could read plain HTTP.
            trust_env=endpoint.completions_url.startswith("https:"),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception_info: object) -> None:
        self.cancel()
        self._http_client.close()

    def cancel(self) -> None:
        """Send no further request or retry. Requests that are in flight continue."""
        self._cancelled.set()

    def get_pause_seconds(self) -> float:
        """Return the remaining time for which the server has asked for no requests."""
        return max(self._paused_until - time.monotonic(), 0)

    def fetch_reply(self, request: ChatRequest) -> ChatReply:
        """Return the reply. Raises RequestError, EndpointError or RequestCancelledError."""
        failure_count = rate_limit_count = 0
        while True:
            while pause_seconds := self.get_pause_seconds():
                self._sleep(pause_seconds)
            self._sleep(0)
            try:
                reply = self._send_request(request)
            except _RateLimitError:
                rate_limit_count += 1
                self._pause_requests(self._retry_policy.compute_delay(rate_limit_count))
            except TransientRequestError:
                failure_count += 1
                if failure_count >= self._retry_policy.max_attempts:
                    raise
                self._sleep(self._retry_policy.compute_delay(failure_count))
            else:
                with self._lock:
                    self._rate_limited_since = None
                return reply

    def _sleep(self, seconds: float) -> None:
        if self._cancelled.wait(seconds):
            raise RequestCancelledError

    def _pause_requests(self, seconds: float) -> None:
        """Delay the requests of all threads. Raises EndpointError if the delay is too long."""
        with self._lock:
            now = time.monotonic()
            self._rate_limited_since = self._rate_limited_since or now
            max_seconds = self._retry_policy.max_rate_limit_seconds
            if now + seconds - self._rate_limited_since > max_seconds:
                raise EndpointError(
                    f"The endpoint's rate limit allows no request for more than {max_seconds:g} s. "
                    "Try again later."
                )
            self._paused_until = max(self._paused_until, now + seconds)

    def _send_request(self, request: ChatRequest) -> ChatReply:
        deadline = time.monotonic() + self._timeout_seconds
        content = bytearray()
        try:
            with self._http_client.stream(
                "POST", self._endpoint.completions_url, content=json.dumps(request.build_body())
            ) as response:
                # httpx2's timeout applies to each read, so it does not limit a slow response.
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("The response exceeded timeout_seconds.")
                    if len(content) > MAX_RESPONSE_BYTES:
                        raise RequestError(f"the response exceeds {MAX_RESPONSE_BYTES:,} bytes")
        except httpx2.TimeoutException as error:
            if isinstance(error, httpx2.ReadTimeout):
                with self._lock:
                    self.timed_out_requests += 1
                    self.timed_out_tokens += request.estimate_max_tokens()
            raise TransientRequestError(f"no response within {self._timeout_seconds:g} s") from None
        except httpx2.InvalidURL, UnicodeError:
            raise EndpointError(f"{URL_VARIABLE} has an invalid host.") from None
        except httpx2.RequestError as error:
            reason = self._format_error_text(f"{type(error).__name__}: {error}")
            raise TransientRequestError(reason) from None
        body = None
        with suppress(ValueError, RecursionError):
            body = json.loads(content)
        if not response.is_success:
            raise self._build_status_error(response, body)
        return self._parse_reply(body, request)

    def _build_status_error(self, response: httpx2.Response, body: Any) -> Exception:
        status = response.status_code
        if status in (401, 403):
            # The body is omitted, because servers quote part of the key in it.
            return EndpointError(
                f"The endpoint denied access (status {status}). "
                f"Check {API_KEY_VARIABLE}, and that it may use this model."
            )
        if 300 <= status < 400:
            return EndpointError(
                f"The endpoint redirects (status {status}), and redirects are not followed. "
                f"Set {URL_VARIABLE} to the final URL."
            )
        error = body.get("error", body) if isinstance(body, dict) else None
        details = error if isinstance(error, dict) else {"message": error}
        message = details.get("message") or details.get("detail")
        reason = f"status {status}" + (f": {self._format_error_text(message)}" if message else "")
        if "insufficient_quota" in (details.get("code"), details.get("type")) or status == 402:
            return EndpointError(f"The endpoint's account has no quota left ({reason}).")
        if status in REJECTED_STATUSES:
            return RejectedRequestError(reason)
        if status == 429 or status >= 500 or status in TRANSIENT_CLIENT_STATUSES:
            if retry_after_seconds := parse_retry_after(response.headers):
                self._pause_requests(retry_after_seconds)
            return _RateLimitError() if status == 429 else TransientRequestError(reason)
        return EndpointError(
            f"The endpoint refused the request ({reason}). "
            f"Check the model's name, and that {URL_VARIABLE} includes a base path such as /v1."
        )

    def _parse_reply(self, body: Any, request: ChatRequest) -> ChatReply:
        match body:
            case {"choices": [{"message": dict() as message} as choice, *_]}:
                content = self._clean_text(message.get("content"))
            case _:
                raise TransientRequestError("the response is not a chat completion")
        return ChatReply(
            content=content,
            refusal=self._clean_text(message.get("refusal")),
            finish_reason=self._clean_text(choice.get("finish_reason"))[:MAX_NAME_CHARACTERS],
            served_model=self._clean_text(body.get("model"))[:MAX_NAME_CHARACTERS],
            prompt_tokens=_get_token_count(body, "prompt_tokens", request.estimate_prompt_tokens()),
            reply_tokens=_get_token_count(
                body, "completion_tokens", math.ceil(len(content.encode()) / BYTES_PER_TOKEN)
            ),
            max_reply_tokens=request.max_reply_tokens,
        )

    def _clean_text(self, value: Any) -> str:
        """Return a reply's text field, storable and without the key, or "" if it is no string."""
        text = UNSTORABLE_CHARACTER.sub("\ufffd", value) if isinstance(value, str) else ""
        api_key = self._endpoint.api_key
        return text.replace(api_key, REDACTED) if len(api_key) >= MIN_SECRET_LENGTH else text

    def _format_error_text(self, value: Any) -> str:
        text = str(value)
        for secret in (self._endpoint.api_key, self._endpoint.completions_url, self._endpoint.url):
            text = text.replace(secret, REDACTED) if secret else text
        return escape_unprintable(text[:MAX_ERROR_CHARACTERS]).rstrip(".")


def _get_token_count(body: dict[str, Any], name: str, estimate: int) -> int:
    usage = body.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if type(count) is int and 0 <= count <= MAX_TOKEN_COUNT else estimate
