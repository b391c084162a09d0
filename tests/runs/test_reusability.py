"""Leave-one-team-out analysis of the pool. Expected values are computed by hand."""

import pytest

from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.models import Job, QrelsVersion
from runs.analysis.selection import AnalysisSelection
from runs.leaderboards.queries import get_live_leaderboard
from runs.models import Run
from runs.plots.registry import PLOTS
from tests.support import factories
from tests.support.leaderboards import add_run, import_and_freeze_qrels

pytestmark = pytest.mark.django_db

PAGE_URL, API_URL = (
    "/c/clef/tasks/mono/reusability/",
    "/api/v1/campaigns/clef/tasks/mono/reusability/",
)
# In the top two, only "explorer" has de1 and de2, and both have en1. Neither has en3.
QRELS = "1 0 en1 1\n1 0 de1 1\n1 0 en2 0\n1 0 en3 1\n2 0 de2 1\n"
RUNS = {"explorer": {"1": "de1 en1", "2": "de2"}, "follower": {"1": "en1 en2 en3"}}


@pytest.fixture
def task():
    campaign = factories.make_campaign()
    for language in ("en", "de"):
        documents = "".join(f'{{"id": "{language}{n}", "text": "word"}}\n' for n in (1, 2, 3))
        collection = factories.make_collection(campaign, language, language)
        import_documents(
            collection, factories.make_uploaded_file("news.jsonl", documents), actor=None
        )
    task = factories.make_task(factories.make_track(campaign))
    run_pending_jobs()
    for name, rankings in RUNS.items():
        add_run(task, name, rankings, factories.make_team(campaign, name))
    import_and_freeze_qrels(task.track, QRELS)
    task.organizer = factories.create_client(factories.make_user_with_role(campaign, "organizer"))
    return task


def compute_report(task, **query):
    assert task.organizer.get(API_URL, query).status_code == 202
    run_pending_jobs()
    return task.organizer.get(API_URL, query).json()


def select_columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_each_team_is_left_out_of_the_recorded_pool(task):
    QrelsVersion.objects.update(pooled_runs={str(run.pk): 2 for run in Run.objects.all()})
    report = compute_report(task)
    assert select_columns([report], "assumes_depth", "relevant", "unique", "outside") == [
        (False, 4, 2, 1)
    ]
    assert select_columns(report["teams"], "team", "unique_judged", "unique_relevant", "tau") == [
        ("explorer", 2, 2, -1),
        ("follower", 1, 0, 1),
    ]
    # Topic 2 loses its only judgment, and still counts. Topic 1 keeps en1, at rank 2, of two.
    explorer, follower = report["runs"]
    assert (explorer["score"], explorer["left_out"]) == pytest.approx((5 / 6, 1 / 8))
    assert (follower["score"], follower["change"]) == pytest.approx((5 / 18, 0))
    assert report["tau"] == -1
    assert report["depths"] == [1, 2]
    assert select_columns(
        report["languages"], "language", "documents", "judged", "relevant", "by_depth"
    ) == [
        ("en", 3, 3, 2, [1, 1]),
        ("de", 3, 2, 2, [2, 2]),
    ]
    job_count = Job.objects.count()
    assert "−0.7083" in task.organizer.get(PAGE_URL).text
    assert Job.objects.count() == job_count


def test_unpooled_run_does_not_reduce_unique_relevant_count(task):
    QrelsVersion.objects.update(pooled_runs={str(Run.objects.get(name="explorer").pk): 2})
    assert select_columns(compute_report(task)["teams"], "team", "unique_relevant") == [
        ("explorer", 3)
    ]


def test_report_on_imported_qrels_states_assumed_pool(task):
    assert select_columns([compute_report(task, depth=3)], "assumes_runs", "unique", "outside") == [
        (True, 3, 0)
    ]
    assert "were pooled to depth 3" in task.organizer.get(PAGE_URL, {"depth": 3}).text
    assert task.organizer.get(PAGE_URL, {"depth": "0"}).status_code == 400


def test_language_plots_contain_shares_and_weighted_precision_per_run(task):
    selection = AnalysisSelection(get_live_leaderboard(task, "test"))
    shares, curves = (
        PLOTS[f"language-{name}"].build_chart(selection) for name in ("shares", "precision")
    )
    assert (shares.runs, shares.languages) == (["explorer", "follower"], ["English", "German"])
    assert shares.values.tolist() == [[0.25, 0.75], [0.5, 0]]
    # On 1 of 2 topics, "follower" has English documents at ranks 1 to 3, of which 2 are relevant.
    assert curves.named[1][1][:2] == pytest.approx([2 / 3 / 5 / 2, 2 / 3 / 10 / 2])
    assert "German" in task.organizer.get("/c/clef/tasks/mono/language-shares.svg").text
