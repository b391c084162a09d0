"""A process reuses its indexes of document ids and of qrels, but never an outdated one."""

import pytest

from campaign.jobs import run_pending_jobs
from runs.models import Score
from runs.submissions import document_ids
from tests.runs.test_submissions import get_problem_lines, import_document_ids
from tests.support.leaderboards import import_and_freeze_qrels
from tests.support.submissions import make_submission_fixture, submit_and_validate

RUN = "1 Q0 a 1 2 t\n1 Q0 b 2 1 t\n"


@pytest.fixture
def site(db):
    return make_submission_fixture()


@pytest.mark.parametrize("max_cached_ids", [0, 2, 100])
def test_document_check_follows_imports(site, monkeypatch, max_cached_ids):
    monkeypatch.setattr(document_ids, "MAX_CACHED_IDS", max_cached_ids)
    collection = site.task.collections.get()
    import_document_ids(collection, "a")
    assert get_problem_lines(submit_and_validate(site, RUN))["unknown document"] == [2]
    import_document_ids(collection, "b")
    assert submit_and_validate(site, RUN).state == "accepted"


def test_each_upload_is_scored_on_the_latest_qrels(site):
    # The only relevant document of the only judged topic is at rank 1, and then at rank 2.
    for qrels, expected_ap in [("1 0 a 1\n1 0 b 0\n", 1), ("1 0 a 0\n1 0 b 1\n", 0.5)]:
        import_and_freeze_qrels(site.task.track, qrels)
        run_pending_jobs()
        for _upload_index in range(3):
            run = submit_and_validate(site, RUN).run
            assert Score.objects.get(run=run).means["AP"] == expected_ap
