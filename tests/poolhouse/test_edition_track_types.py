"""The next edition's training split scores a run as last year's test split did, in each type."""

import pytest

from campaign.jobs import run_pending_jobs
from campaign.models import Campaign
from campaign.storage.files import open_file
from poolhouse.editions.next_edition import CarryOverOptions, create_next_edition
from runs.leaderboards.queries import wait_for_leaderboard
from runs.models import Run
from runs.submissions.upload import submit_run
from tests.support import classification, factories, nuggets, qa

pytestmark = pytest.mark.django_db


def build_qa_track(campaign, team, assessor):
    site = qa.make_qa_fixture(campaign, team, assessor)
    qa.judge_and_freeze(site)


def build_nugget_track(campaign, team, assessor):
    site = nuggets.make_nugget_fixture(campaign, team, assessor)
    nuggets.judge_open_items(site)
    nuggets.freeze_version(site)


def build_label_track(campaign, team, assessor):
    site = classification.make_label_site(campaign, multi_label=True, team=team)
    gold = {"i1": ["cat", "dog"], "i2": ["dog"], "i3": ["sea lion"]}
    classification.import_item_text(
        site, classification.format_item_file(gold), label_column="class"
    )
    classification.submit_labels(site, "pets", gold | {"i3": ["cat"]})
    classification.freeze_labels(site)


def get_means(task, split, run_name):
    return next(row.means for row in wait_for_leaderboard(task, split).rows if row.name == run_name)


@pytest.mark.parametrize("build_track", [build_qa_track, build_nugget_track, build_label_track])
def test_run_gets_last_years_scores_on_the_training_split(build_track):
    source = factories.make_campaign()
    build_track(
        source, factories.make_team(source), factories.make_user_with_role(source, "assessor")
    )
    run = Run.objects.earliest("pk")
    expected_means = get_means(run.task, "test", run.name)
    with open_file(run.submission.upload) as file:
        upload = factories.make_uploaded_file("run", file.read())

    options = CarryOverOptions(with_training_data=True, confirm_unreleased=True)
    copy = create_next_edition(
        source, slug="next", title="Next", options=options, actor=factories.make_user()
    ).campaign
    Campaign.objects.filter(pk=source.pk).delete()
    copy.tracks.update(training_release_at=factories.get_time_from_now(-1))
    task = copy.tasks.get(slug=run.task.slug)
    details = {"name": run.name, "topic_language": "en"}
    team = factories.make_team(copy)
    submit_run(task=task, team=team, upload=upload, details=details, actor=None, exempt=True)
    run_pending_jobs()

    assert any(expected_means.values())
    assert get_means(task, "training", run.name) == expected_means
