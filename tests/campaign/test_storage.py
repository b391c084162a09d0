import polars as pl
import pyarrow.parquet
import pytest
from django.core.files.storage import default_storage

from campaign.common.csv_export import format_spreadsheet_csv
from campaign.models import TopicImage
from campaign.storage.files import (
    FORMAT_KEY,
    FORMAT_METADATA,
    NewerFormatError,
    load_table,
    open_file,
    save_file,
    save_table,
)
from tests.support import factories

TABLE = pl.DataFrame({"id": ["007", "NA"]})


def test_stored_table_has_format_metadata_and_string_ids():
    name = save_table("test", TABLE)
    with open_file(name) as file:
        assert pyarrow.parquet.read_metadata(file).metadata[b"poolhouse.format"] == b"1"
    assert load_table(name)["id"].to_list() == ["007", "NA"]


def test_table_with_newer_format_is_rejected(monkeypatch):
    monkeypatch.setitem(FORMAT_METADATA, FORMAT_KEY, "2")
    with pytest.raises(NewerFormatError, match="Upgrade"):
        load_table(save_table("test", TABLE))


def test_file_is_deleted_when_row_deletion_commits(db, django_capture_on_commit_callbacks):
    track = factories.make_track(factories.make_campaign())
    name = save_file("test", factories.make_uploaded_file("a.png", b"png"))
    TopicImage.objects.create(topic=track.topics.first(), file=name)
    with django_capture_on_commit_callbacks(execute=True):
        track.delete()
        assert default_storage.exists(name)
    assert not default_storage.exists(name)


def test_spreadsheet_csv_escapes_formulas():
    assert (
        format_spreadsheet_csv(["a", "b"], [["=1+1", -2], ["@x", "é"]])
        == "\ufeffa,b\r\n'=1+1,-2\r\n'@x,é\r\n"
    )
