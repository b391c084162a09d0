"""A qrels version from adaptive judging pins its estimates, and every table marks them."""

import csv
import re
from io import StringIO

import polars as pl
import pytest
from django.core.files.storage import default_storage
from django.urls import reverse

from assessments.models import AdaptivePlan
from campaign.models import Role
from campaign.storage.files import save_table
from cranfield import adaptive
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.exports.collection import export_test_collection
from poolhouse.exports.writers import write_directory
from runs.leaderboards.embargo import find_embargo
from runs.leaderboards.queries import wait_for_leaderboard
from runs.leaderboards.statistics import LeaderboardStatistics
from runs.models import PinnedEstimates, Run, Scoring
from runs.scores.estimates import ESTIMATE_SCHEMA
from runs.submissions.updates import withdraw_run
from tests.support import factories
from tests.support.estimates import (
    EXPECTED_PRECISION,
    GRADES,
    RANKINGS,
    REMAINING_GRADES,
    judge_documents,
    make_adaptive_task,
    store_round_estimates,
)
from tests.support.judgments import (
    create_qrels_version,
    get_track_url,
    import_test_judgments,
    read_version_grades,
)
from tests.support.leaderboards import add_run, release_tasks

pytestmark = pytest.mark.django_db


@pytest.fixture
def task():
    return make_adaptive_task()


def read_estimates(task):
    """Return each run's estimates by measure, or None, after discarding all stored scores."""
    Scoring.objects.all().delete()
    task.campaign.jobs.all().delete()
    lines = LeaderboardStatistics(wait_for_leaderboard(task, "test")).lines
    return {line.row.name: line.estimate and line.estimate.scores for line in lines}


def get_board(task, user=None, **query):
    url = reverse("api:leaderboard", args=task.url_args)
    return factories.create_client(user).get(url, query).json()


def create_organizer(task):
    return factories.make_user_with_role(task.campaign, Role.Kind.ORGANIZER)


def create_organizer_client(task):
    return factories.create_client(create_organizer(task))


def test_notes_name_an_estimated_run_that_was_not_pooled(task):
    add_run(task, "unpooled", {"1": "x a", "2": "y e"})
    create_qrels_version(task.track)
    add_run(task, "unestimated", RANKINGS["best"])
    notes = LeaderboardStatistics(wait_for_leaderboard(task, "test")).notes
    assert any(note.endswith("retrieved as not relevant: unpooled.") for note in notes)


def test_page_and_table_warn_until_enough_is_judged():
    task = make_adaptive_task({("1", "a"): 2})
    client = create_organizer_client(task)
    for grades, expects_warning in [({}, True), (REMAINING_GRADES, False)]:
        judge_documents(task.track, grades)
        store_round_estimates(task.track)
        create_qrels_version(task.track)
        page = client.get(get_track_url("pool-estimates", task.track)).text
        for text in page, wait_for_leaderboard(task, "test").estimates.summary:
            assert ("fewer than 10 judgments per topic" in text) == expects_warning


def test_provisional_page_says_that_its_history_uses_plain_scores(task):
    create_qrels_version(task.track)
    wait_for_leaderboard(task, "test")
    page = create_organizer_client(task).get(reverse("provisional", args=task.url_args)).text
    assert "This table uses plain scores" in page


def test_version_keeps_topics_with_work_in_hand_and_holds_only_real_judgments(task):
    version = create_qrels_version(task.track)
    assert (version.is_adaptive, version.left_out) == (True, {})
    assert read_version_grades(version) == GRADES
    estimates = read_estimates(task)
    for name, expected_precision in EXPECTED_PRECISION.items():
        precision = estimates[name]["P@1"]
        assert (precision.low, precision.estimate, precision.high) == (expected_precision,) * 3
        assert list(estimates[name]) == ["AP", "P@1"]
    # Plain AP is (1/4 + 1/2) / 2. With b, c and f relevant it would be (23/36 + 7/12) / 2.
    worst = estimates["worst"]["AP"]
    assert 3 / 8 - 1e-9 <= worst.low < worst.estimate < worst.high <= 11 / 18 + 1e-9


def test_later_changes_move_no_estimate(task, monkeypatch):
    create_qrels_version(task.track)
    expected_estimates = read_estimates(task)
    monkeypatch.delattr(adaptive, "estimate_scores")
    judge_documents(task.track, REMAINING_GRADES)
    withdraw_run(Run.objects.get(name="middle"), actor=create_organizer(task))
    add_run(task, "later", RANKINGS["worst"])
    task.track.topics.filter(identifier="2").delete()
    AdaptivePlan.objects.all().delete()
    del expected_estimates["middle"]
    assert read_estimates(task) == expected_estimates | {"later": None}
    board = get_board(task, create_organizer(task))
    assert [row["run"] for row in board["rows"]] == ["best", "worst", "later"]
    # The run between these two at freezing has been withdrawn.
    assert board["rows"][0]["estimate"]["p_beats_next"] is None
    assert any("has no estimate" in note for note in board["notes"])


def test_changed_measures_keep_estimates_and_changed_relevance_level_hides_them(task):
    create_qrels_version(task.track)
    expected_estimates = {name: {"AP": row["AP"]} for name, row in read_estimates(task).items()}
    task.measures = ["P@2", "AP"]
    task.save()
    assert read_estimates(task) == expected_estimates
    task.relevance_level = 2
    task.save()
    assert read_estimates(task) == dict.fromkeys(RANKINGS)
    page = create_organizer_client(task).get(task.get_absolute_url()).text
    assert "has no estimates for the task" in page


def test_estimates_order_the_table_and_select_each_teams_best_unless_plain_is_chosen(task):
    run_ids = dict(Run.objects.values_list("name", "pk"))
    Run.objects.filter(name="worst").update(team=Run.objects.get(name="best").team, priority=2)
    create_qrels_version(task.track)
    rows = [
        ("AP", run_ids["worst"], 0.9, 0.8, 1.0, run_ids["middle"], 0.75),
        ("AP", run_ids["middle"], 0.7, 0.6, 0.8, run_ids["best"], 1.0),
        ("AP", run_ids["best"], 0.5, 0.4, 0.6, None, None),
    ]
    table = pl.DataFrame(rows, ESTIMATE_SCHEMA, orient="row")
    PinnedEstimates.objects.update(file=save_table("estimates", table), measures=["AP"])
    organizer = create_organizer(task)

    def get_ranked_names(**query):
        board_rows = get_board(task, organizer, **query)["rows"]
        return [(row["run"], row["rank"], row["estimate"]["rank"]) for row in board_rows]

    assert get_ranked_names() == [("worst", 3, 1), ("middle", 2, 2), ("best", 1, 3)]
    assert get_ranked_names(show="best") == [("worst", 2, 1), ("middle", 1, 2)]
    assert get_ranked_names(show="best", by="plain") == [("best", 1, 2), ("middle", 2, 1)]
    assert get_ranked_names(sort="Rprec")[0] == ("best", 1, 3)
    markdown = create_organizer_client(task).get(task.get_absolute_url() + "table.md").text
    assert "| Est. rank | Run | Team | Est. AP | Est. interval | Beats next | AP |" in markdown
    assert re.search(r"\| 1 \| worst \| .* \| 0.9000 \| 0.800–1.000 \| 75% \| 0.3750", markdown)


def test_fully_judged_pool_gives_an_ordinary_version(task):
    judge_documents(task.track, REMAINING_GRADES)
    assert not create_qrels_version(task.track).is_adaptive
    assert not PinnedEstimates.objects.exists()


def test_completed_plan_leaves_out_unfinished_topics_unless_they_are_kept(task):
    AdaptivePlan.objects.update(state=AdaptivePlan.State.COMPLETED)
    version = create_qrels_version(task.track)
    assert (version.is_adaptive, version.left_out) == (False, {"1": ["en"]})
    assert create_qrels_version(task.track, keep_unfinished=True).is_adaptive


def test_model_labels_are_only_a_named_feature(task):
    labels = "1 0 b 1\n1 0 c 0\n2 0 f 0\n"
    import_test_judgments(task.track, labels, name="tiny-model", kind="model")
    AdaptivePlan.objects.update(model_source="tiny-model")
    create_qrels_version(task.track, sources=["assessors", "tiny-model"])
    board = get_board(task, create_organizer(task))
    assert board["estimates"]["judged_count"] == len(GRADES)
    assert board["estimates"]["model_sources"] == ["tiny-model"]
    assert any("They use a model's labels: tiny-model." in note for note in board["notes"])


def test_freeze_page_counts_topics_without_a_relevant_document_and_lists_none_as_unfinished():
    task = make_adaptive_task({("1", "d"): 0})
    page = create_organizer_client(task).get(get_track_url("qrels-freeze", task.track))
    assert page.context["unfinished_count"] == 0
    assert "Topics with no judgment yet: 1." in page.text
    assert "Topics with no relevant document so far: 1." in page.text


def test_topic_without_relevant_documents_is_dropped_from_estimates_but_stays_under_embargo():
    grades = GRADES | {("2", "e"): 0, ("2", "f"): 0}
    task = make_adaptive_task(grades, drop_topics_without_relevant=True)
    open_task = factories.make_task(task.track, "open", only_topics=["2"])
    create_qrels_version(task.track)
    scoring = wait_for_leaderboard(task, "test").scoring
    assert scoring.topics == 1
    assert find_embargo(scoring, [open_task]).tasks == [open_task]
    assert read_estimates(task)["best"]["P@1"].estimate == 1


def test_release_marks_estimates_in_every_format_and_can_omit_them(task):
    create_qrels_version(task.track)
    assert get_board(task)["code"] == "not_released"
    url = release_tasks(task).get_absolute_url()
    visitor = factories.create_client(None)
    expected_text = f"{get_board(task)['rows'][0]['estimate']['scores']['AP']['estimate']:.4f}"
    markers = {"": "Est. AP", "table.tex": "Est. AP", "table.md": "Est. AP"}
    for suffix, marker in markers.items():
        text = visitor.get(url + suffix).text
        assert marker in text and expected_text in text and "Estimates predict" in text
    records = list(csv.DictReader(StringIO(visitor.get(url + "table.csv").text)))
    assert {row["run"]: float(row["estimated P@1"]) for row in records} == EXPECTED_PRECISION

    url = release_tasks(task, with_estimates=False).get_absolute_url()
    for suffix in ("", "table.tex", "table.csv", "table.json"):
        assert "estimate" not in visitor.get(url + suffix).text.lower()
    board = get_board(task)
    assert (board["is_adaptive"], board["estimates"]) == (True, None)
    assert not release_tasks(task).with_estimates


def test_team_release_reveals_nothing_about_other_runs(task):
    team = Run.objects.get(name="middle").team
    Run.objects.filter(name="worst").update(team=team, priority=2)
    create_qrels_version(task.track)
    release_tasks(task, audience="team")
    member = factories.make_member(team)
    rows = get_board(task, member)["rows"]
    assert [(row["estimate"]["rank"], row["estimate"]["p_beats_next"]) for row in rows] == [
        (None, None)
    ] * 2
    client, run = factories.create_client(member), Run.objects.get(name="middle")
    report_url = reverse("task-report", args=[*task.url_args, rows[0]["key"]])
    for url in (run.get_absolute_url(), report_url):
        page = client.get(url).text
        assert "Estimated P@1" in page and "0.500–0.500" in page and "Estimates predict" in page


def test_export_has_estimates_and_loads_with_the_same_plain_scores(
    task, tmp_path, django_capture_on_commit_callbacks
):
    create_qrels_version(task.track)
    release_tasks(task)
    expected_scores = {row.name: row.means for row in wait_for_leaderboard(task, "test").rows}
    output_directory = tmp_path / "export"
    write_directory(export_test_collection(task.campaign), output_directory)
    assert "estimated AP low" in (output_directory / "tables/mono-qrels-v1.csv").read_text()
    assert "Estimates predict" in (output_directory / "README.md").read_text()
    static_page = output_directory / "leaderboards/public/mono/1/index.html"
    assert "Est. AP" in static_page.read_text()
    estimates_file = PinnedEstimates.objects.get().file.name
    with django_capture_on_commit_callbacks(execute=True):
        task.campaign.delete()
    assert not default_storage.exists(estimates_file)
    loaded_task = load_campaign_file(output_directory / "campaign.toml").tasks.get()
    rows = wait_for_leaderboard(loaded_task, "test").rows
    assert {row.name: row.means for row in rows} == expected_scores
