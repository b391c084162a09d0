"""Messages whose wording depends on the reader or on a task's state."""

import pytest

from tests.support import factories
from tests.support.submissions import (
    INVALID_RUN,
    freeze_qrels,
    make_submission_fixture,
    release_to_participants,
    submit_and_validate,
    update_instance,
)


@pytest.fixture
def site(db):
    site = make_submission_fixture()
    update_instance(site.campaign, is_public=True, registration="open")
    return site


def test_visitor_is_not_promised_results_that_only_teams_have(site, client):
    submit_and_validate(site)
    freeze_qrels(site)
    release_to_participants(site)
    assert "not been released to the public" in client.get(site.task.get_absolute_url()).text


def test_receipt_says_whether_the_earlier_run_was_replaced(site):
    run, client = submit_and_validate(site).run, factories.create_client(site.member)
    for submission, expected_label in [
        (submit_and_validate(site, INVALID_RUN, replaces=run), "Did not replace"),
        (submit_and_validate(site, replaces=run, dry_run=True), "Did not replace"),
        (submit_and_validate(site, replaces=run), "Replaces"),
    ]:
        assert expected_label in client.get(submission.get_absolute_url()).text


@pytest.mark.parametrize(
    "deadline_hours, stays_open, expects_warning",
    [(-1, False, True), (-1, True, False), (1, False, False), (None, False, False)],
)
def test_registration_warns_when_no_task_takes_runs(
    site, deadline_hours, stays_open, expects_warning
):
    deadline = deadline_hours and factories.get_time_from_now(deadline_hours)
    update_instance(site.task, deadline=deadline, stays_open=stays_open)
    page = factories.create_client(factories.make_user()).get("/c/clef/register/")
    assert ("deadline of every task has passed" in page.text) == expects_warning
