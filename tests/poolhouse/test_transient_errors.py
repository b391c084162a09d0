"""Handling of transient errors: a full disk and a locked database."""

import errno
import sqlite3

import pytest
from django.core.files.storage import default_storage
from django.db import OperationalError

from campaign.common.transient_errors import is_transient_error
from runs.models import Submission
from tests.poolhouse.uploads import post_run

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("isolated_storage")]


def test_full_disk_returns_503_and_stores_no_partial_upload(task, member_client, monkeypatch):
    def yield_chunk_then_fail(*_):
        yield b"half"
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(
        "django.core.files.uploadedfile.InMemoryUploadedFile.chunks", yield_chunk_then_fail
    )
    member_client.raise_request_exception = False
    response = post_run(member_client, task)
    assert (response.status_code, response["Retry-After"]) == (503, "5") and response.json()[
        "detail"
    ]
    assert not Submission.objects.exists() and default_storage.listdir("uploads") == ([], [])


@pytest.mark.parametrize(
    ("statement", "expected"),
    [("BEGIN IMMEDIATE", True), ("SELECT * FROM absent", False), ("SELEKT", False)],
)
def test_locked_database_is_transient_and_invalid_sql_is_not(tmp_path, statement, expected):
    holder, contender = (sqlite3.connect(tmp_path / "db", timeout=0) for _ in range(2))
    holder.execute("BEGIN IMMEDIATE")
    with pytest.raises(sqlite3.OperationalError) as exc_info:
        contender.execute(statement)
    error = OperationalError()
    error.__cause__ = exc_info.value
    assert is_transient_error(error) is expected
