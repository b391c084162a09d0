"""Importing, replacing and withdrawing qrels files as judgment sources."""

import pytest
from django.core.exceptions import ValidationError

from assessments.judgments.imports import import_judgments, withdraw_source
from assessments.models import JudgmentImport
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.models import AuditEvent
from campaign.storage.files import load_table
from cranfield.diagnostics import InputError
from cranfield.formats.qrels import write_qrels
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    import_test_judgments,
    make_graded_track,
    read_version_grades,
)
from tests.support.requirements import require_shared_path

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("dataset", ["ehealth2015", "xquad"])
def test_real_qrels_round_trip_through_import_and_freeze(dataset):
    path = require_shared_path(f"data/{dataset}/qrels.txt")
    lines = [line.split() for line in path.read_text().splitlines()]
    track = make_graded_track(topics=sorted({line[0] for line in lines}))
    source, report, _ = import_judgments(track, path, name="organizers", actor=None)
    version = create_qrels_version(track)
    exported_text = write_qrels(load_table(version.file)).decode()
    assert [line.split() for line in exported_text.splitlines()] == lines
    assert (source.judgments, version.judgments, report.problems) == (len(lines), len(lines), [])


def test_identical_import_is_idempotent_and_different_import_replaces_source():
    track = make_graded_track()
    first_source, _, is_new = import_test_judgments(track, "1 0 a 1\n2 0 b 0\n")
    assert is_new
    assert import_test_judgments(track, "2\t0\tb\t0\r\n1\t0\ta\t1\r\n")[::2] == (
        first_source,
        False,
    )
    assert AuditEvent.objects.filter(action="judgments.imported").count() == 1
    second_source, _, is_new = import_test_judgments(track, "1 0 a 2\n")
    assert is_new and list(JudgmentImport.objects.current(track, "test")) == [second_source]
    assert read_version_grades(create_qrels_version(track)) == {("1", "a"): 2}


def test_identical_judgments_can_be_reimported_with_model_kind():
    track = make_graded_track()
    import_test_judgments(track, "1 0 a 1\n")
    source, _, is_new = import_test_judgments(track, "1 0 a 1\n", kind="model")
    assert is_new and source.kind == "model"


def test_grade_outside_scale_is_rejected_with_line_number():
    with pytest.raises(InputError, match=r"qrels.txt:3: document c has grade 3, .* are 0, 1, 2"):
        import_test_judgments(make_graded_track(), "1 0 a -2\n1 0 b 2\n1 0 c 3\n")
    assert not JudgmentImport.objects.exists()


def test_topics_missing_from_split_are_skipped_until_added():
    track = make_graded_track()
    factories.make_topic(track, "7", split="training")
    text = "1 0 a 1\n7 0 a 1\n8 0 a 1\n8 0 b 1\n"
    source, report, _ = import_test_judgments(track, text)
    assert load_table(source.file).rows() == [("1", "a", 1)]
    [warning] = report.warnings
    assert [example.line for example in warning.examples] == [2, 3]
    factories.make_topic(track, "8")
    assert import_test_judgments(track, text)[0].judgments == 3


@pytest.mark.parametrize(
    ("topics", "text", "message"),
    [
        (["1"], "401 0 a 1\n", "the file has 401, and the track 1"),
        (["51", "100"], "100 0 a 1\n051 0 a 1\n", "qrels.txt:2: topic 051 is 51 in the track"),
        (["C041"], "C41 0 a 1\n", "topic C41 is C041 in the track"),
        (["101"], "11 0 a 1\n", "the file has 11, and the track 101"),
    ],
)
def test_mismatched_topic_ids_are_rejected_with_file_and_track_examples(topics, text, message):
    with pytest.raises(InputError, match=message):
        import_test_judgments(make_graded_track(topics), text)


def test_documents_missing_from_collections_are_imported_with_warning():
    track = make_graded_track()
    documents = factories.make_uploaded_file("news.jsonl", '{"id": "a", "text": "x"}\n')
    import_documents(track.get_collections().get(), documents, actor=None)
    run_pending_jobs()
    source, report, _ = import_test_judgments(track, "1 0 a 1\n1 0 gone 1\n2 0 gone 0\n")
    assert source.judgments == 3
    [line] = report.lines()
    assert line.startswith("qrels.txt:2: warning: document gone")
    assert "count in no task" in line


@pytest.mark.parametrize("name", ["Assessors", " ", "n" * 101])
def test_reserved_blank_or_overlong_source_name_is_rejected(name):
    with pytest.raises(ValidationError) as exc_info:
        import_test_judgments(make_graded_track(), "1 0 a 1\n", name=name)
    assert list(exc_info.value.message_dict) == ["name"]


def test_withdrawn_source_remains_only_in_earlier_versions():
    track = make_graded_track()
    import_test_judgments(track, "1 0 a 1\n", name="kept")
    source = import_test_judgments(track, "1 0 b 1\n")[0]
    earlier_version = create_qrels_version(track)
    withdraw_source(source, actor=None)
    assert read_version_grades(create_qrels_version(track)) == {("1", "a"): 1}
    assert read_version_grades(earlier_version) == {("1", "a"): 1, ("1", "b"): 1}
