"""Storage of replies by request digest, so that no request is paid for twice."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import batched
from pathlib import Path
from typing import Protocol

from cranfield.diagnostics import build_input_error
from cranfield.labelling.messages import ChatReply

DIGESTS_PER_QUERY = 500


class ReplyCache(Protocol):
    def load_replies(self, digests: Sequence[str]) -> dict[str, ChatReply]:
        """Return the latest stored reply for each of `digests` that has one."""

    def store_replies(self, replies: Mapping[str, ChatReply]) -> None:
        """Store `replies` by digest, durably."""


def get_default_cache_path() -> Path:
    cache_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache_directory / "poolhouse" / "model-replies.sqlite3"


class FileReplyCache:
    """A ReplyCache in an SQLite file. Its methods raise InputError if the file is unusable."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._convert_errors():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=60)
            try:
                with self._connection:
                    self._connection.execute(
                        "CREATE TABLE IF NOT EXISTS model_replies (digest TEXT PRIMARY KEY, reply)"
                    )
                    # A write, so that a read-only file fails before any request is paid for.
                    self._connection.execute("DELETE FROM model_replies WHERE digest = ''")
            except sqlite3.Error:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()

    def load_replies(self, digests: Sequence[str]) -> dict[str, ChatReply]:
        query = "SELECT digest, reply FROM model_replies WHERE digest IN ({})"
        with self._convert_errors():
            return {
                digest: ChatReply(**json.loads(reply))
                for batch in batched(digests, DIGESTS_PER_QUERY, strict=False)
                for digest, reply in self._connection.execute(
                    query.format(",".join("?" * len(batch))), batch
                )
            }

    def store_replies(self, replies: Mapping[str, ChatReply]) -> None:
        rows = [(digest, json.dumps(asdict(reply))) for digest, reply in replies.items()]
        with self._convert_errors(), self._connection:
            self._connection.executemany("REPLACE INTO model_replies VALUES (?, ?)", rows)

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            reason, remedy = f"cannot be used as a cache ({error})", "Choose another cache file."
            raise build_input_error(str(self.path), "unusable cache", reason, remedy) from None
