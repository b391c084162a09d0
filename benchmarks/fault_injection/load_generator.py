"""Simulated teams, assessors and visitors, and the responses that they received."""

import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

from benchmarks.fault_injection.client import Client, Response
from benchmarks.fault_injection.fixtures import (
    CAMPAIGN_URL,
    LEADERBOARD_URL,
    OPEN_TASK_URL,
    TRACK_URL,
    AssessorSession,
    CampaignFixture,
)

# The same values as the judging screen and the receipt page use.
OUTBOX_BATCH_SIZE, PREFETCH_BATCH_SIZE, RECEIPT_POLL_SECONDS = 50, 12, 1
# How long a user keeps retrying after the end of the load.
RETRY_TIMEOUT_SECONDS = 120


@dataclass
class LoadResults:
    # Acknowledged writes: the file by submission id, and the grade by judgment key.
    uploads: dict[int, Path] = field(default_factory=dict)
    judgments: dict[str, int] = field(default_factory=dict)
    # Each live leaderboard that the organizer received.
    tables: list[dict[str, Any]] = field(default_factory=list)
    statuses: Counter[int] = field(default_factory=Counter)
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: list[str] = field(default_factory=list)


class LoadGenerator:
    """Runs each simulated user in a thread, until `seconds` have passed or `stop` is called."""

    def __init__(
        self, port: int, fixture: CampaignFixture, seconds: float, results: LoadResults
    ) -> None:
        self.port, self.fixture, self.results = port, fixture, results
        self.start = time.monotonic()
        self.end = self.start + seconds
        self.threads: list[threading.Thread] = []
        self.status_lock = threading.Lock()
        self.is_stopped = False

    def start_user(self, user_function: Callable[..., None], *args: Any) -> None:
        def run_user() -> None:
            try:
                user_function(*args)
            except Exception as error:
                self.results.errors.append(f"{user_function.__name__}: {error!r}")

        self.threads.append(threading.Thread(target=run_user, daemon=True))
        self.threads[-1].start()

    def wait(self) -> None:
        for thread in self.threads:
            thread.join()

    def stop(self) -> None:
        self.end, self.is_stopped = time.monotonic(), True
        self.wait()

    def run_team(self, token: str, uploads: list[tuple[float, Path]]) -> None:
        """Upload each file at its offset in seconds, retrying on failure, and await its check."""
        client = Client(self.port, token)
        for offset, file in uploads:
            if not self._sleep_until(self.start + offset) or self.is_stopped:
                return
            content, sent_at = file.read_bytes(), time.monotonic()
            # Use a new name per attempt: an upload whose response was lost may have been stored.
            response = self._retry_until_success(
                lambda content=content: client.upload(
                    f"{OPEN_TASK_URL}submissions/", uuid4().hex, content
                )
            )
            self._record_latency("upload", sent_at)
            self.results.uploads[response["id"]] = file
            receipt_url = f"{OPEN_TASK_URL}submissions/{response['id']}/"
            while response["state"] == "checking":
                self._sleep_before_retry(RECEIPT_POLL_SECONDS)
                response = self._retry_until_success(
                    lambda receipt_url=receipt_url: client.send_request("GET", receipt_url)
                )
            self._record_latency("verdict", sent_at)

    def run_assessor(
        self, assessor_session: AssessorSession, offset: float, interval: float
    ) -> None:
        """Judge every `interval` seconds. Latency is measured from the scheduled key press."""
        client, due_at = Client(self.port, session=assessor_session.session), self.start + offset
        rng = random.Random(assessor_session.assignment)
        prefetched_count = assessor_session.assignment % PREFETCH_BATCH_SIZE
        while assessor_session.documents and self._sleep_until(due_at):
            press_times, batch = [], []
            while due_at <= min(time.monotonic(), self.end) and assessor_session.documents[:1]:
                judgment = {"document": assessor_session.documents.pop(), "grade": rng.randrange(4)}
                batch.append(
                    judgment | {"assignment": assessor_session.assignment, "key": str(uuid4())}
                )
                press_times.append(due_at)
                due_at += interval
                if len(batch) == OUTBOX_BATCH_SIZE:
                    break
            if not batch:
                return
            body = {"judgments": batch}
            response = self._retry_until_success(
                lambda body=body: client.send_request("POST", f"{CAMPAIGN_URL}my-judgments/", body)
            )
            for judgment, outcome, pressed_at in zip(
                batch, response["results"], press_times, strict=True
            ):
                assert outcome["status"] in ("saved", "duplicate"), outcome
                self.results.judgments[judgment["key"]] = judgment["grade"]
                self._record_latency("judgment", pressed_at)
            prefetched_count -= len(batch)
            if prefetched_count < 0 and assessor_session.documents:
                prefetched_count += PREFETCH_BATCH_SIZE
                query = {
                    "topic": assessor_session.topic,
                    "document": assessor_session.documents[-PREFETCH_BATCH_SIZE:],
                }
                self._time_get(
                    client, "documents", f"{TRACK_URL}pooled-displays/?{urlencode(query, True)}"
                )

    def run_visitor(self, offset: float, interval: float) -> None:
        client, due_at = Client(self.port), self.start + offset
        while self._sleep_until(due_at):
            self._time_get(client, "leaderboard", LEADERBOARD_URL)
            due_at = max(due_at + interval, time.monotonic())

    def run_organizer(self, interval: float) -> None:
        client = Client(self.port, self.fixture.organizer_token)
        while self._sleep_until(time.monotonic() + interval):
            response = self._time_get(client, "table", f"{CAMPAIGN_URL}tasks/earlier/leaderboard/")
            if response.status == 200:
                self.results.tables.append(response.json())

    def wait_for_queues(self) -> None:
        """Wait until the API reports no unfinished job, which works for any checkout's site."""
        client = Client(self.port, self.fixture.organizer_token)
        while any(
            queue["running"] or queue["waiting"]
            for queue in client.send_request("GET", f"{CAMPAIGN_URL}queues/").json()
        ):
            self._sleep_before_retry(0.25)

    def _sleep_until(self, timestamp: float) -> bool:
        while (now := time.monotonic()) < min(timestamp, self.end):
            time.sleep(min(timestamp - now, 0.5))
        return timestamp <= self.end

    def _time_get(self, client: Client, kind: str, path: str) -> Response:
        sent_at = time.monotonic()
        response = self._record_status(client.send_request("GET", path))
        self._record_latency(kind, sent_at)
        return response

    def _retry_until_success(self, send_request: Callable[[], Response]) -> Any:
        while not 200 <= (response := self._record_status(send_request())).status < 300:
            self._sleep_before_retry(0.5)
        return response.json()

    def _record_status(self, response: Response) -> Response:
        with self.status_lock:
            self.results.statuses[response.status] += 1
        assert not 300 <= response.status < 500, f"{response.status} {response.body[:200]!r}"
        return response

    def _sleep_before_retry(self, seconds: float) -> None:
        assert time.monotonic() < self.end + RETRY_TIMEOUT_SECONDS, (
            f"timed out after {RETRY_TIMEOUT_SECONDS} s"
        )
        time.sleep(seconds)

    def _record_latency(self, kind: str, started_at: float) -> None:
        self.results.seconds[kind].append(time.monotonic() - started_at)
