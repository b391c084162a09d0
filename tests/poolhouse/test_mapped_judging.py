"""Id mappings combined with subtopics, strata, search, reports and generated runs."""

import shlex

import pytest
from click.testing import CliRunner
from django.urls import reverse

import cranfield
from assessments.models import PoolItem
from assessments.pools.id_mappings import set_id_mapping
from assessments.pools.preview import preview_pool
from assessments.pools.samples import load_sample
from assessments.qrels.diff import diff_qrels_versions
from assessments.quality.adjudication import get_imported_grades
from assessments.search.searcher import PoolStatus, add_document_to_pool
from campaign.jobs import run_pending_jobs
from campaign.models import Campaign
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.cli import evaluate
from poolhouse.exports.jobs import export_to_directory
from runs.analysis.selection import AnalysisSelection
from runs.baselines.jobs import request_baselines
from runs.leaderboards.queries import get_live_leaderboard
from runs.leaderboards.statistics import build_eval_command
from runs.models import Run
from runs.plots.registry import PLOTS
from runs.submissions.candidates import set_candidate_run
from tests.support import factories
from tests.support.assignments import make_assignment_fixture
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    import_test_judgments,
    make_graded_track,
    make_judgment,
)
from tests.support.leaderboards import add_run, import_and_freeze_qrels, release_tasks
from tests.support.pools import make_document_ids, run_pool_build
from tests.support.search import make_search_fixture, read_ranked_ids

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("ignore::cranfield.InputWarning")]


def set_classes(track, classes, separator=""):
    file = factories.make_uploaded_file("classes.txt", classes) if classes else None
    set_id_mapping(track, file=file, passage_separator=separator, is_confirmed=True, actor=None)


def make_track(measures, ranking):
    track = make_graded_track(topics=["1"])
    track.tasks.update(measures=measures)
    add_run(track.tasks.get(), "run", {"1": ranking})
    return track


def create_organizer_client(track):
    return factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))


def freeze_and_reproduce(track, directory):
    """Return the means and the qrels' lines. Assert that the downloads give those means."""
    version, task = create_qrels_version(track), track.tasks.get()
    assert diff_qrels_versions(version).judgments.is_empty()
    leaderboard, client = get_live_leaderboard(task, "test"), create_organizer_client(track)
    row, qrels_path, run_path = leaderboard.rows[0], directory / "qrels", directory / "run"
    qrels_path.write_bytes(client.get(reverse("task-qrels", args=task.url_args)).content)
    run_url = reverse("api:run-trec", args=[*task.url_args, row.run.pk])
    run_path.write_bytes(client.get(run_url).content)
    command = build_eval_command(leaderboard, str(qrels_path), str(run_path))
    output = CliRunner().invoke(evaluate.command, shlex.split(command)[2:]).stdout
    printed = {name: float(value) for name, _, value in map(str.split, output.splitlines())}
    means = {name: row.means[name] for name in leaderboard.measure_names}
    assert printed == pytest.approx(means, abs=5e-5)
    return means, qrels_path.read_text().splitlines()


def assert_export_keeps_means(track, directory, expected_means):
    release_tasks(track.tasks.get())
    export_to_directory(track.campaign, directory / "export")
    Campaign.objects.update(slug="old")
    task = load_campaign_file(directory / "export/campaign.toml").tasks.get()
    run_pending_jobs()
    means = get_live_leaderboard(task, "test").rows[0].means
    assert {name: means[name] for name in expected_means} == pytest.approx(expected_means)


def test_class_covers_the_subtopics_that_assessors_marked_on_its_members(tmp_path):
    track = make_track(["StRecall@2", "P@2"], "u-1 c-1 b-1 d-1")
    track.topics.get().texts.update(extra={"subtopic": ["one", "two", "three", "four"]})
    items = {name: get_or_create_pool_item(track, "1", name) for name in "bcdeu"}
    for name, grade, marks in [
        ("b", 2, "1"),
        ("c", 1, "2"),
        ("d", 1, "3"),
        ("e", 0, ""),
        ("u", 1, ""),
    ]:
        make_judgment(items[name], grade, subtopics=list(marks))
    make_judgment(items["e"], 1, "second", subtopics=["4"])
    set_classes(track, "a:b,c,e\n", "-")
    means, lines = freeze_and_reproduce(track, tmp_path)
    assert lines == ["1 1 a 2", "1 2 a 1", "1 3 d 1", "1 none u 1"]
    assert means == pytest.approx({"StRecall@2": 2 / 3, "P@2": 1})

    make_judgment(items["c"], 1, "adjudicator")
    means, lines = freeze_and_reproduce(track, tmp_path)
    assert lines[:2] == ["1 1 a 1", "1 2 a 1"]
    assert_export_keeps_means(track, tmp_path, means)


def test_imported_strata_are_mapped_as_on_files(tmp_path):
    track = make_track(["xinfAP", "alpha_nDCG@5"], "c-1 b-1 a-1 d-1")
    content = "1 1 b 2 1\n1 2 c 2 1\n1 0 d 2 -1\n1 0 e 2 -1\n1 0 a 1 0\n1 none f 1 1\n"
    import_test_judgments(track, content)
    set_classes(track, "a:b\n", "-")
    means, _lines = freeze_and_reproduce(track, tmp_path)
    # c stands for three documents, and a and f for themselves. Both hits have a precision of 1.
    assert means == pytest.approx({"xinfAP": 4 / 5, "alpha_nDCG@5": 1}, abs=1e-4)
    (tmp_path / "qrels").write_text(content)
    (tmp_path / "classes").write_text("a:b\n")
    with cranfield.open_id_mapping(tmp_path / "classes") as mapping:
        run = {"1": {"c": 3.0, "b": 2.0, "d": 1.0}}
        evaluation = cranfield.evaluate(tmp_path / "qrels", run, list(means), mapping=mapping)
    assert evaluation.mean == pytest.approx(means)
    assert_export_keeps_means(track, tmp_path, means)


def test_top_up_draws_no_class_twice(tmp_path):
    track = make_track(["xinfAP", "infNDCG"], make_document_ids("d", 12))
    run_pool_build(track, strata="12:0.5")
    pooled_ids = set(PoolItem.objects.values_list("document", flat=True))
    set_classes(track, "".join(f"class{number}:d{number}\n" for number in range(1, 13)))
    assert preview_pool(track, strata="12:0.5").total.new == 0
    run_pool_build(track, strata="12:0.5", seed=1)
    assert set(PoolItem.objects.values_list("document", flat=True)) == pooled_ids
    run_pool_build(track, strata="12:0.75")
    assert PoolItem.objects.count() == 9
    for item in PoolItem.objects.all():
        make_judgment(item, 1)
    means, lines = freeze_and_reproduce(track, tmp_path)
    assert sorted(line.split(maxsplit=3)[3] for line in lines) == ["1 -1"] * 3 + ["1 1"] * 9
    assert_export_keeps_means(track, tmp_path, means)
    set_classes(track, None)
    assert set(load_sample(track, "test")["document"]) >= set(make_document_ids("d", 12).split())


def test_preview_counts_classes():
    track = make_track(["AP"], "a-1 b-1 c-1 c-2")
    assert preview_pool(track, depth=4).total.new == 4
    set_classes(track, "a:b\n", "-")
    assert preview_pool(track, depth=4).total.new == 2


def test_search_adds_no_class_whose_member_is_pooled():
    fixture = make_assignment_fixture()
    PoolItem.objects.exclude(document="d1").delete()
    set_classes(fixture.track, "d2:d1,d3\nd4:d5\n")
    for document in ["d1", "d2", "d3", "d5", "d4"]:
        status = add_document_to_pool(fixture.assignment, document, actor=fixture.assessor)
        assert status == PoolStatus.LISTED
    assert sorted(PoolItem.objects.values_list("document", flat=True)) == ["d1", "d4"]


def test_adjudicator_sees_the_imported_grade_of_a_member():
    track = make_graded_track()
    set_classes(track, "a:b\n")
    source = import_test_judgments(track, "1 0 b 2\n")[0]
    assert get_imported_grades(get_or_create_pool_item(track, "1", "a")) == [(source, 2)]


def test_reusability_and_plots_use_the_pinned_mapping():
    track = make_track(["AP"], "x-1 x-2 b-1 c-1")
    task, client = track.tasks.get(), create_organizer_client(track)
    add_run(task, "other", {"1": "a-1 y-1"})
    set_classes(track, "a:b\n", "-")
    import_and_freeze_qrels(track, "1 0 b 1\n1 0 c 1\n")
    set_classes(track, None)
    url = f"/api/v1/campaigns/{track.campaign.slug}/tasks/{task.slug}/reusability/?depth=3"
    client.get(url)
    run_pending_jobs()
    report = client.get(url).json()
    assert (report["relevant"], report["unique"], report["outside"]) == (2, 1, 0)
    assert [run["left_out"] for run in report["runs"]] == pytest.approx([1 / 2, 1 / 2])
    selection = AnalysisSelection(get_live_leaderboard(task, "test"))
    curves = dict(PLOTS["recall-precision"].build_chart(selection).named)
    assert list(curves["run"]) == pytest.approx([2 / 3] * 11)


def test_generated_run_keeps_candidates_and_is_scored_by_class():
    site = make_search_fixture()
    set_classes(site.track, "en4:en2\n")
    candidates = factories.make_uploaded_file("top", "1 en2 2.5\n1 en3 1.5\n2 en3 1.5\n")
    set_candidate_run(site.mono, candidates, actor=None)
    request_baselines(site.mono, actor=None)
    run_pending_jobs()
    import_and_freeze_qrels(site.track, "1 0 en4 1\n")
    run = Run.objects.filter(task=site.mono).earliest("pk")
    assert read_ranked_ids(run) == {"1": ["en2"], "2": ["en3"]}
    assert run.scores.get().means["AP"] == 1
