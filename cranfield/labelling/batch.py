"""Concurrent execution of many chat requests, with a cache and caps."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import batched
from queue import Empty, SimpleQueue

from cranfield.labelling.cache import ReplyCache
from cranfield.labelling.client import (
    ChatClient,
    EndpointError,
    RejectedRequestError,
    RequestCancelledError,
    RequestError,
)
from cranfield.labelling.messages import ChatReply, ChatRequest

REQUESTS_PER_LOOKUP = 200
POLL_SECONDS = 0.25
MAX_CONSECUTIVE_FAILURES = 8
# After Ctrl-C, how long to wait for replies that are already paid for.
INTERRUPT_TIMEOUT_SECONDS = 5

# None means that a cap prevented the request.
type RequestResult = ChatReply | RequestError | None


@dataclass
class TokenUsage:
    """Totals of the requests that got a reply from the endpoint, not from the cache."""

    requests: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.reply_tokens


@dataclass
class _PendingRequest[Key]:
    reserved_tokens: int
    # Identical requests share one reply.
    keys: list[Key]


class BatchRunner[Key]:
    """Runs one batch. The cache and all callbacks are used only in the calling thread.

    `on_result` gets each key once, in any order. `on_poll` is called before each request and at
    least every POLL_SECONDS while waiting, and may raise to stop the batch. The caps apply to
    `usage`, which may include earlier batches, plus the client's timed-out requests.
    """

    def __init__(
        self,
        client: ChatClient,
        cache: ReplyCache,
        usage: TokenUsage,
        *,
        concurrency: int,
        max_requests: int | None = None,
        max_tokens: int | None = None,
        on_result: Callable[[Key, RequestResult], None],
        on_poll: Callable[[], None] = lambda: None,
    ) -> None:
        self._client, self._cache, self._usage = client, cache, usage
        self._concurrency, self._on_result, self._on_poll = concurrency, on_result, on_poll
        self._max_requests = math.inf if max_requests is None else max_requests
        self._max_tokens = math.inf if max_tokens is None else max_tokens
        self._pending: dict[str, _PendingRequest[Key]] = {}
        self._completed: SimpleQueue[tuple[str, ChatReply | Exception]] = SimpleQueue()
        # The replies for the current REQUESTS_PER_LOOKUP requests.
        self._known_replies: dict[str, ChatReply] = {}
        self._consecutive_failures = 0
        self._has_reply = self._is_capped = False
        self._fatal_error: Exception | None = None

    def run_requests(self, requests: Iterable[tuple[Key, ChatRequest]]) -> None:
        """Raises EndpointError. On any exception, replies in flight are awaited and stored."""
        try:
            for batch in batched(requests, REQUESTS_PER_LOOKUP, strict=False):
                digests = [request.digest for _key, request in batch]
                self._known_replies = self._cache.load_replies(digests)
                for key, request in batch:
                    self._submit_request(key, request)
                self._poll(0)
            while self._pending:
                self._poll(POLL_SECONDS)
        except BaseException as error:
            self._client.cancel()
            timeout = math.inf if isinstance(error, Exception) else INTERRUPT_TIMEOUT_SECONDS
            deadline = time.monotonic() + timeout
            while self._pending and time.monotonic() < deadline:
                self._collect_results(POLL_SECONDS)
            raise

    def _submit_request(self, key: Key, request: ChatRequest) -> None:
        reply = self._known_replies.get(request.digest)
        if reply and reply.is_reusable_for(request):
            self._has_reply, self._consecutive_failures = True, 0
            self._on_result(key, reply)
        elif request.digest in self._pending:
            self._pending[request.digest].keys.append(key)
        elif self._wait_for_capacity(reserved_tokens := request.estimate_max_tokens()):
            self._pending[request.digest] = _PendingRequest(reserved_tokens, [key])
            # A daemon thread, so that a stalled request cannot keep the process from exiting.
            threading.Thread(target=self._fetch_reply, args=[request], daemon=True).start()
        else:
            self._on_result(key, None)

    def _wait_for_capacity(self, reserved_tokens: int) -> bool:
        """Return True once a request can be sent, or False if that would exceed a cap."""
        if self._is_capped:
            return False
        self._poll(0)
        while len(self._pending) >= self._concurrency or not self._fits_caps(reserved_tokens):
            if not self._pending:
                self._is_capped = True
                return False
            self._poll(POLL_SECONDS)
        return True

    def _fits_caps(self, reserved_tokens: int) -> bool:
        pending_tokens = sum(request.reserved_tokens for request in self._pending.values())
        used_requests = self._usage.requests + self._client.timed_out_requests
        used_tokens = self._usage.total_tokens + self._client.timed_out_tokens
        return (
            used_requests + len(self._pending) < self._max_requests
            and used_tokens + pending_tokens + reserved_tokens <= self._max_tokens
        )

    def _fetch_reply(self, request: ChatRequest) -> None:
        try:
            self._completed.put((request.digest, self._client.fetch_reply(request)))
        except Exception as error:
            self._completed.put((request.digest, error))

    def _poll(self, timeout_seconds: float) -> None:
        self._collect_results(timeout_seconds)
        if self._fatal_error:
            raise self._fatal_error
        self._on_poll()

    def _collect_results(self, timeout_seconds: float) -> None:
        try:
            results = [self._completed.get(timeout=timeout_seconds)]
        except Empty:
            return
        results += [self._completed.get() for _ in range(self._completed.qsize())]
        keys_by_digest = {digest: self._pending.pop(digest).keys for digest, _result in results}
        replies = {digest: result for digest, result in results if isinstance(result, ChatReply)}
        if replies:
            self._cache.store_replies(replies)
            self._known_replies |= replies
        for digest, result in results:
            if isinstance(result, ChatReply):
                self._record_reply(result)
            elif isinstance(result, RequestError):
                self._record_failure(result)
            else:
                if not isinstance(result, RequestCancelledError):
                    self._fatal_error = self._fatal_error or result
                continue
            for key in keys_by_digest[digest]:
                self._on_result(key, result)

    def _record_reply(self, reply: ChatReply) -> None:
        self._has_reply, self._consecutive_failures = True, 0
        self._usage.requests += 1
        self._usage.prompt_tokens += reply.prompt_tokens
        self._usage.reply_tokens += reply.reply_tokens

    def _record_failure(self, error: RequestError) -> None:
        # After a reply, a rejection concerns the request's data, not the model or the parameters.
        if isinstance(error, RejectedRequestError) and self._has_reply:
            return
        self._consecutive_failures += 1
        if self._consecutive_failures >= MAX_CONSECUTIVE_FAILURES:
            self._fatal_error = self._fatal_error or EndpointError(
                f"{MAX_CONSECUTIVE_FAILURES} consecutive requests failed ({error}). "
                "Check the endpoint and the settings, and try again."
            )
