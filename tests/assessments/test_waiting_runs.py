"""The Pool tab's notices of runs that only a top-up would pool."""

import pytest

from assessments.pools.build import build_pool
from campaign.jobs import run_pending_jobs
from runs.models import Run
from tests.support import factories
from tests.support.judgments import make_graded_track
from tests.support.leaderboards import add_run

pytestmark = pytest.mark.django_db


def test_pool_tab_says_which_runs_wait():
    track = make_graded_track()
    task = track.tasks.get()
    client = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))

    def count_waiting_runs(**build_options):
        if build_options:
            build_pool(track, actor=None, **build_options)
            run_pending_jobs()
        summary = client.get("/api/v1/campaigns/clef/tracks/adhoc/pool/").json()
        counts = summary["late_runs_waiting"], summary["new_runs_waiting"]
        page = client.get("/c/clef/tracks/adhoc/pool/").text
        assert ("1 late run is not pooled" in page, "1 run arrived after" in page) == counts
        return counts

    team = add_run(task, "first", {"1": "a"})
    add_run(task, "second", {"1": "b"}, team)
    add_run(task, "late", {"1": "c"})
    Run.objects.filter(name="late").update(is_late=True)
    assert count_waiting_runs() == (0, 0)
    assert count_waiting_runs(runs_per_team=1) == (1, 0)
    add_run(task, "new", {"1": "d"})
    assert count_waiting_runs() == (1, 1)
    assert count_waiting_runs(depth=5) == (1, 0)
    assert count_waiting_runs(include_late=True) == (0, 0)
