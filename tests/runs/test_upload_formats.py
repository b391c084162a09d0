"""The site reads runs and qrels in the formats that the commands read."""

from compression import zstd

import pytest

from campaign.storage.files import load_table
from tests.cranfield.formats.test_structured_formats import WRITERS
from tests.support.judgments import (
    create_qrels_version,
    import_test_judgments,
    make_graded_track,
    read_version_grades,
)
from tests.support.submissions import make_submission_fixture, submit_and_validate

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("writer", ["JSON Lines", "Parquet", "workbook"])
def test_uploaded_run_is_ranked_by_score(writer):
    content = WRITERS[writer]({"qid": [1, 1, 2], "docno": ["a", "b", "c"], "score": [1, 2, 1]})
    submission = submit_and_validate(make_submission_fixture(), content)
    assert load_table(submission.run.ranking)["document"].to_list() == ["b", "a", "c"]


@pytest.mark.parametrize("writer", ["JSON Lines", "Parquet", "stratified"])
def test_imported_qrels_keep_their_grades(writer):
    columns = {"qid": [1, 2], "docno": ["a", "b"], "rating": [2, 0]}
    content = "1 0 a 1 2\n2 0 b 2 0\n" if writer == "stratified" else WRITERS[writer](columns)
    track = make_graded_track()
    import_test_judgments(track, content)
    assert read_version_grades(create_qrels_version(track)) == {
        ("1", "a"): 2,
        ("2", "b"): 0,
    }


def test_dry_run_past_topics_times_depth_is_not_read_to_its_end():
    content = zstd.compress(b"1 Q0 a 1 2.5 tag\n" * 1_000_000)
    submission = submit_and_validate(make_submission_fixture(depth=10), content, dry_run=True)
    assert "topics (2) times depth (10), so the rest was not read" in str(submission.report)
