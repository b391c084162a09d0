"""`Client` and `Task`: the methods that a participant calls."""

import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, Self

from poolhouse.client.connection import Connection
from poolhouse.client.errors import (
    NotFoundError,
    RequestRefusedError,
    RunRejectedError,
    ScoresUnavailableError,
    SiteUnavailableError,
)
from poolhouse.client.run_files import open_run
from poolhouse.client.submissions import (
    RunWarning,
    Submission,
    iterate_polls,
    poll_for_verdict,
    upload_file,
)
lazy import poolhouse.client.frames as frames

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_TIMEOUT_SECONDS = 3600
SCORING_TIMEOUT_SECONDS = 300
DETAIL_NAMES = (
    *("name", "team", "topic_language", "topic_fields", "construction", "modality", "query_ms"),
    *("description", "code_url", "answers", "origin", "dry_run"),
)

type FileWrapper = Callable[[IO[bytes]], AbstractContextManager[IO[bytes]]]


class Client:
    """A connection to the site at `url`. `token` defaults to the variable POOLHOUSE_TOKEN.

    A request that gets no response or a server error is retried up to `retry_count` times.
    """

    def __init__(self, url: str, token: str | None = None, *, retry_count: int = 5) -> None:
        self.connection = Connection(url, token, retry_count)

    def __repr__(self) -> str:
        return f"Client({self.connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def get_task(self, path: str) -> Task:
        """Return the task `path`, written CAMPAIGN/TASK. Raises NotFoundError."""
        task = Task(self.connection, path)
        task.settings  # noqa: B018 - fetched now, so that a wrong path or token fails here
        return task


class Task:
    """One task of a campaign. Get it from `Client.get_task`."""

    def __init__(self, connection: Connection, path: str) -> None:
        if not (match := re.fullmatch(r"([\w-]+)/([\w-]+)", path)):
            raise ValueError(f"task must be two short names, as in clef-2027/mono-de, got {path!r}")
        self.path, self._connection, self._slug = path, connection, match[2]
        self._campaign_url = f"campaigns/{match[1]}/"
        self._url = f"{self._campaign_url}tasks/{self._slug}/"
        self._submissions_url = f"{self._url}submissions/"

    def __repr__(self) -> str:
        return f"Task({self.path!r})"

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The task's fields in the API, such as `topic_languages`, `depth` and `questions`."""
        return self._connection.get_json(self._url)

    def get_topics(
        self,
        language: str | None = None,
        *,
        split: str = "test",
        fields: str | Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Return the released topics: `qid`, `query`, and a column for each of their fields.

        `query` joins `fields`. By default it is the title, or else the first text that a topic has.
        """
        fields = [fields] if isinstance(fields, str) else fields
        if not set(fields or ()) <= set(frames.TEXT_FIELDS):
            raise ValueError(f"fields must be among {', '.join(frames.TEXT_FIELDS)}, got {fields}")
        task_languages = self.settings["topic_languages"]
        if language is None and len(task_languages) != 1:
            raise ValueError(f"language must be one of {', '.join(task_languages)}, got None")
        response = self._connection.get_response(
            f"{self._campaign_url}tracks/{self.settings['track']}/topics/download/",
            language=language or task_languages[0],
            split=split,
            task=self._slug,
            format="jsonl",
        )
        return frames.build_topic_frame(response.content, fields)

    def submit_run(
        self,
        run: Any,
        name: str | None = None,
        *,
        timeout: float = DEFAULT_TIMEOUT_SECONDS,
        **details: Any,
    ) -> Submission:
        """Upload `run` with the `details` of `upload_run`, and return it once it is accepted.

        Raises RunRejectedError with the report, and emits the report's warnings as RunWarning.
        """
        submission = self.wait_for_verdict(self.upload_run(run, name=name, **details), timeout)
        if submission.state == "rejected":
            raise RunRejectedError(submission)
        if submission.state == "failed":
            raise SiteUnavailableError(submission.verdict)
        if submission.report.problems:
            warnings.warn("\n".join(submission.report.lines()), RunWarning, stacklevel=2)
        return submission

    def upload_run(
        self,
        run: Any,
        *,
        replace: str | None = None,
        wrap_file: FileWrapper = nullcontext,
        **details: Any,
    ) -> Submission:
        """Upload a path, an open file, a frame or a dict, without waiting for the verdict.

        `details` are among DETAIL_NAMES. `replace` names the run that this one replaces if it is
        accepted. `wrap_file` wraps the stream that is sent, for example in a progress bar.
        """
        if unknown_names := sorted(details.keys() - {*DETAIL_NAMES}):
            raise TypeError(
                f"details must be among {', '.join(DETAIL_NAMES)}, got {', '.join(unknown_names)}"
            )
        fields = {name: value for name, value in details.items() if value is not None}
        if replace:
            fields["replaces"] = self._find_run_id(replace, fields.get("team"))
        with (
            open_run(run, fields.get("name") or replace or "run") as (file_name, file),
            wrap_file(file) as wrapped_file,
        ):
            return upload_file(
                self._connection, self._submissions_url, file_name, wrapped_file, fields
            )

    def wait_for_verdict(
        self, submission: Submission, timeout: float = DEFAULT_TIMEOUT_SECONDS
    ) -> Submission:
        """Return `submission` once it is checked. Raises SiteUnavailableError after `timeout`."""
        return poll_for_verdict(self._connection, self._submissions_url, submission, timeout)

    def get_submission(self, name: str) -> Submission:
        """Return your newest upload named `name`, with its verdict and report."""
        uploads = self._connection.get_json(self._submissions_url, name=name)["results"]
        if not (name and uploads):
            raise NotFoundError(f"You have no upload named {name} in this task.")
        return Submission.from_response(uploads[0], self._connection.url)

    def get_leaderboard(self, *, split: str = "test", release: int | None = None) -> pd.DataFrame:
        """Return the runs that you may see, best first. Raises ScoresUnavailableError."""
        leaderboard = self._fetch_leaderboard(split=split, release=release)
        return frames.build_score_frame(leaderboard, leaderboard["rows"])

    def get_scores(
        self, *, split: str = "test", release: int | None = None, per_topic: bool = False
    ) -> pd.DataFrame:
        """Return your teams' rows of the leaderboard. Raises ScoresUnavailableError.

        With `per_topic`, the columns are name, qid, measure and value.
        """
        query = {"split": split, "release": release, "show": "all"}
        leaderboard = self._fetch_leaderboard(**query)
        if not (own_rows := [row for row in leaderboard["rows"] if row["is_own"]]):
            message = f"The results of {self.path} include no run of your team."
            raise ScoresUnavailableError(message, "no_runs")
        if not per_topic:
            return frames.build_score_frame(leaderboard, own_rows)
        # A release that appears between the requests must not mix into the frame.
        query["release"] = leaderboard["release"]
        records = [
            (row["run"], topic["topic"], measure, topic["score"])
            for row in own_rows
            for measure in leaderboard["measures"]
            for topic in self._fetch_topic_scores(row["key"], measure, query)
        ]
        return frames.build_topic_score_frame(leaderboard, records)

    def _fetch_topic_scores(
        self, run_key: str, measure: str, query: dict[str, Any]
    ) -> list[dict[str, Any]]:
        try:
            url = f"{self._url}reports/{run_key}/"
            return self._connection.get_json(url, measure=measure, **query)["topics"]
        except NotFoundError:
            message = f"{self.path} has no scores per topic. Call get_scores without per_topic."
            raise ScoresUnavailableError(message) from None
        except RequestRefusedError as error:
            # The site reports only the measures whose summary is an arithmetic mean.
            if str(error).startswith("measure: "):
                return []
            raise

    def _fetch_leaderboard(self, **query: Any) -> dict[str, Any]:
        """Return the leaderboard once all of its runs are scored."""
        polls = iterate_polls(SCORING_TIMEOUT_SECONDS)
        while True:
            try:
                leaderboard = self._connection.get_json(f"{self._url}leaderboard/", **query)
            except NotFoundError:
                if query["release"] is None:
                    raise
                message = f"{self.path} has no release {query['release']} that you may see."
                raise NotFoundError(message) from None
            if leaderboard["is_complete"]:
                break
            try:
                next(polls)
            except StopIteration:
                raise SiteUnavailableError("Runs are still being scored. Try again.") from None
        if not leaderboard["rows"]:
            message = leaderboard.get("empty_reason") or "The leaderboard has no runs."
            raise ScoresUnavailableError(message, "no_runs")
        return leaderboard

    def _find_run_id(self, name: str, team: str | None) -> int:
        filters = {"name": name, "state": "standing", "team": team}
        runs = self._connection.get_json(f"{self._url}runs/", **filters)["results"]
        if not runs:
            raise NotFoundError(f"You have no standing run named {name} in this task.")
        if len(runs) > 1:
            raise RequestRefusedError(f"Several teams have a run named {name}. Name the team.")
        return runs[0]["id"]
