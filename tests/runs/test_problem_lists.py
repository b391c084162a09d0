"""The file with all of a submission's errors and warnings."""

import csv
from io import StringIO

import polars as pl
import pytest
from django.core.files.storage import default_storage
from hypothesis import given, settings
from hypothesis import strategies as st

from campaign.common.csv_export import escape_text_columns
from cranfield.diagnostics import Report
from cranfield.formats import problem_tables
from cranfield.formats.row_diagnostics import DiagnosticTemplate, format_excerpt
from cranfield.formats.tables import escape_formula
from runs.models import Submission
from runs.submissions import problem_list
from tests.support import factories
from tests.support.qa import PLAIN_RUN, make_qa_fixture, submit_answers
from tests.support.submissions import make_submission_fixture, submit_and_validate, upload_run

BAD_SCORES = "".join(f"1 Q0 d{index} {index} high{index} tag\n" for index in range(1, 24))
UNKNOWN_TOPICS = "".join(f"{topic} Q0 a 1 1 tag\n" for topic in range(11, 18))
REJECTED_RUN = "1 Q0 a 1 2.5 tag\n" + BAD_SCORES + UNKNOWN_TOPICS


@pytest.fixture
def site(db):
    return make_submission_fixture()


def download_rows(site, submission, url=None):
    url = url or f"{submission.get_absolute_url()}problems.csv"
    content = factories.create_client(site.member).get(url).getvalue()
    return list(csv.DictReader(StringIO(content.decode("utf-8-sig"))))


def test_rejected_run_lists_every_line_on_the_page_and_in_the_api(site, monkeypatch):
    monkeypatch.setattr(problem_list, "BATCH_ROW_COUNT", 4)
    submission = submit_and_validate(site, REJECTED_RUN)
    receipt = factories.create_client(site.member).get(submission.get_absolute_url())
    assert "problems.csv" in receipt.text
    assert "high6" not in receipt.text
    rows = download_rows(site, submission)
    assert [(row["line"], row["severity"], row["reason"]) for row in rows] == [
        *(
            (str(n + 1), "error", f"the score 'high{n}' of document d{n} is not a number")
            for n in range(1, 24)
        ),
        *((str(n + 14), "error", f"topic {n} is not one of the topics") for n in range(11, 18)),
        ("", "warning", "topic 2 is missing from the run"),
    ]
    assert rows[0]["remedy"].startswith("Write scores like")
    api_url = f"/api/v1/campaigns/clef/tasks/mono/submissions/{submission.pk}/problems/"
    assert download_rows(site, submission, api_url) == rows


def test_accepted_run_lists_all_warnings_including_those_added_at_commit(site):
    for topic in range(3, 10):
        factories.make_topic(site.track, str(topic))
    submit_and_validate(site, "1 Q0 a 1 1 tag\n")
    rows = download_rows(site, submit_and_validate(site, "1 Q0 a 1 1 tag\n"))
    assert [row["kind"] for row in rows] == ["missing topic"] * 8 + ["same file twice"]


def test_run_of_answers_lists_every_bad_line(site):
    assessor = factories.make_user_with_role(site.campaign, "assessor")
    qa = make_qa_fixture(site.campaign, site.team, assessor)
    submission = submit_answers(qa, "bad", PLAIN_RUN + "F 2 p - NIL Nile\n" * 9)
    rows = download_rows(site, submission)
    assert [row["line"] for row in rows if row["kind"] == "NIL with an answer"] == [
        str(line) for line in range(5, 14)
    ]


def test_list_says_how_many_rows_the_limit_omits(site, monkeypatch):
    monkeypatch.setattr(problem_tables, "MAX_OCCURRENCES", 10)
    rows = download_rows(site, submit_and_validate(site, REJECTED_RUN))
    assert [row["line"] for row in rows] == [
        *map(str, range(2, 12)),
        "",
        *map(str, range(25, 30)),
        "",
        "",
    ]
    assert rows[10]["reason"] == "13 more of this kind are not listed"
    assert rows[16]["reason"] == "2 more of this kind are not listed"


def test_receipt_without_a_stored_table_lists_its_examples(site):
    submission = submit_and_validate(site, REJECTED_RUN)
    Submission.objects.update(problem_table="")
    assert download_rows(site, submission)[5]["reason"] == "18 more of this kind are not listed"


def test_list_is_not_found_while_the_report_is_pending_or_withheld(site):
    client = factories.create_client(site.member)
    assert client.get(f"{upload_run(site).get_absolute_url()}problems.csv").status_code == 404
    site.track.topics_release_at = factories.get_time_from_now(1)
    site.track.save()
    details = {"origin": "baseline"}
    submission = submit_and_validate(site, REJECTED_RUN, details=details, actor=site.organizer)
    url = f"{submission.get_absolute_url()}problems.csv"
    assert client.get(url).status_code == 404
    assert factories.create_client(site.organizer).get(url).status_code == 200


def test_table_is_stored_only_when_needed_and_deleted_with_its_submission(
    site, django_capture_on_commit_callbacks
):
    assert not submit_and_validate(site).problem_table
    submission = submit_and_validate(site, REJECTED_RUN)
    name = submission.problem_table.name
    assert default_storage.exists(name)
    with django_capture_on_commit_callbacks(execute=True):
        submission.delete()
    assert not default_storage.exists(name)


def test_errors_that_a_reader_reports_one_by_one_are_collected(monkeypatch):
    monkeypatch.setattr(problem_tables, "MAX_PENDING_EXAMPLES", 3)
    report = Report("answers.txt")
    with problem_tables.collect_occurrences() as collector:
        for line in range(1, 9):
            report.error("bad line", f"has \0 at {line}", "Remove it.", line)
    expected_rows = [("bad line", line, f"has \\x00 at {line}") for line in range(1, 9)]
    assert collector.build_table(report).rows() == expected_rows
    assert len(report.problems[0].examples) == 5


@settings(max_examples=60)
@given(st.lists(st.text() | st.text("a'=-\t\xa0 ", max_size=3) | st.just("é" * 121), min_size=6))
def test_column_formatting_equals_the_formatting_of_single_values(texts):
    rows, report = pl.DataFrame({"text": texts}), Report("run.txt")
    with problem_tables.collect_occurrences() as collector:
        DiagnosticTemplate("kind", "error", "{{has}} {text}!", "").report(report, rows)
    expected_reasons = [f"{{has}} {format_excerpt(text)}!" for text in texts]
    assert collector.build_table(report)["reason"].to_list() == expected_reasons
    assert escape_text_columns(rows)["text"].to_list() == list(map(escape_formula, texts))
    assert rows["text"].to_list() == texts
