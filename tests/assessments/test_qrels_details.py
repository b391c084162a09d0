"""Stratified samples and subtopics on the site, from the pool or an import to the download."""

import shlex

import pytest
from click.testing import CliRunner
from django.core.exceptions import ValidationError
from django.urls import reverse

import cranfield
from assessments.models import PoolItem
from assessments.pools.build import get_pooled_run_depths
from assessments.pools.preview import preview_pool
from assessments.qrels.diff import diff_qrels_versions
from assessments.qrels.exports import export_judgment_source, export_qrels_version
from campaign.jobs import run_pending_jobs
from campaign.models import Campaign
from campaign.storage.files import load_table
from cranfield import InputError
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.cli import evaluate
from poolhouse.exports.jobs import export_to_directory
from runs.leaderboards.exports import export_task_qrels
from runs.leaderboards.queries import get_version_leaderboard
from runs.leaderboards.statistics import LeaderboardStatistics, build_eval_command
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    get_track_url,
    import_test_judgments,
    make_graded_track,
    make_judgment,
)
from tests.support.leaderboards import add_run, release_tasks
from tests.support.pools import get_pooled_ids, make_document_ids, make_run, run_pool_build

pytestmark = pytest.mark.django_db
STRATA = "2:1,10:0.5"
SUBTOPIC_QRELS = "1 1 a 1\n1 2 a 2\n1 1 b 1\n1 2 b 0\n1 3 c 1\n2 0 d 1\n"


def make_track(*measures):
    track = make_graded_track()
    track.tasks.update(measures=list(measures))
    return track


def judge_pool():
    assessor = factories.make_user()
    for item in PoolItem.objects.filter(judgments=None):
        make_judgment(item, int(item.document[1:]) % 3, assessor=assessor)


def get_strata(version):
    table = load_table(version.file).sort("document")
    return sorted(" ".join(rows["document"]) for rows in table.partition_by("stratum"))


def assert_download_gives_leaderboard(track, version, run, tmp_path):
    leaderboard = get_version_leaderboard(track.tasks.get(), version)
    (tmp_path / "qrels").write_bytes(export_task_qrels(leaderboard.scoring)[0])
    (tmp_path / "run").write_bytes(cranfield.write_run(load_table(run.ranking), "tag"))
    command = build_eval_command(leaderboard, str(tmp_path / "qrels"), str(tmp_path / "run"))
    output = CliRunner().invoke(evaluate.command, shlex.split(command)[2:]).stdout
    printed = {name: float(value) for name, _, value in map(str.split, output.splitlines())}
    means = {name: leaderboard.rows[0].means[name] for name in leaderboard.measure_names}
    assert printed == pytest.approx(means, abs=5e-5) and min(means.values()) > 0
    return leaderboard


def test_sampled_pool_gives_marked_estimates_that_the_download_reproduces(tmp_path):
    track = make_track("xinfAP", "infNDCG", "P@5", "nERR@10")
    run = make_run(track, dict.fromkeys("12", make_document_ids("d", 12)))
    assert preview_pool(track, strata=STRATA, seed=5).total.new == 12
    run_pool_build(track, strata=STRATA, seed=5)
    sample = cranfield.pool(load_table(run.ranking), strata=STRATA, seed=5)
    assert get_pooled_ids().split() == sorted(sample.filter(topic="1", is_sampled=True)["document"])
    assert get_pooled_run_depths(track, "test") == {str(run.pk): 2}
    judge_pool()
    version = create_qrels_version(track)
    assert version.judgments == 12 and export_qrels_version(version)[0].count(b" 2 -1\n") == 8
    assert diff_qrels_versions(version).judgments.is_empty()
    leaderboard = assert_download_gives_leaderboard(track, version, run, tmp_path)
    assert (
        "sample of the pool: xinfAP, infNDCG." in LeaderboardStatistics(leaderboard).qrels_summary
    )

    # The version keeps its strata when the pool grows and its runs are scored again.
    run_pool_build(track, depth=10)
    track.tasks.update(measures=["xinfAP"])
    get_version_leaderboard(track.tasks.get(), version)
    run_pending_jobs()
    rescored = get_version_leaderboard(track.tasks.get(), version)
    assert rescored.rows[0].means["xinfAP"] == leaderboard.rows[0].means["xinfAP"]


def test_documents_pooled_with_certainty_leave_their_stratum():
    track = make_track("xinfAP")
    make_run(track, {"1": make_document_ids("d", 9)})
    run_pool_build(track, depth=1)
    run_pool_build(track, strata="9:0.5")
    assert PoolItem.objects.count() == 5
    run_pool_build(track, depth=3)
    judge_pool()
    assert get_strata(create_qrels_version(track)) == ["d1", "d2 d3", "d4 d5 d6 d7 d8 d9"]


def test_imported_strata_are_kept_beside_the_assessors_grades(tmp_path):
    track = make_track("xinfAP")
    run = make_run(track, {"1": "a b c d"})
    content = "1 0 a 1 1\n1 0 b 2 -1\n1 0 c 2 2\n1 0 d 2 -1\n"
    source, _report, _is_new = import_test_judgments(track, content)
    assert export_judgment_source(source)[0].decode() == content
    assert import_test_judgments(track, content.replace("c 2", "c 1"))[2]
    import_test_judgments(track, content)
    make_judgment(get_or_create_pool_item(track, "1", "d"), 1)
    version = create_qrels_version(track)
    assert get_strata(version) == ["a", "b c", "d"]
    assert_download_gives_leaderboard(track, version, run, tmp_path)


def test_imports_are_one_sample_unless_they_share_a_document():
    track = make_track("xinfAP")
    import_test_judgments(track, "1 0 a 1 1\n1 0 b 2 -1\n", "people")
    import_test_judgments(track, "1 0 c 2 1\n", "others")
    assert get_strata(create_qrels_version(track)) == ["a", "b c"]
    import_test_judgments(track, "1 0 a 1 1\n1 0 b 1 -1\n1 0 c 2 1\n", "newest")
    assert get_strata(create_qrels_version(track)) == ["a b", "c"]


@pytest.mark.parametrize("options", [{"strata": "5"}, {"budget": 3}, {"depth": 4}, {"seed": -1}])
def test_invalid_sample_is_refused(options):
    track = make_track("xinfAP")
    make_run(track, {"1": "a"})
    with pytest.raises(ValidationError, match="strata|seed"):
        run_pool_build(track, **{"strata": STRATA} | options)


def test_pool_page_draws_a_sample(client):
    track = make_track("xinfAP")
    make_run(track, {"1": make_document_ids("d", 12)})
    client.force_login(factories.make_user_with_role(track.campaign, "organizer"))
    data = {"strata": STRATA, "depth": 1, "weighting": "rank", "order": "shuffled"}
    for method, expected_count in [("depth", 1), ("sample", 6)]:
        client.post(get_track_url("pool", track), data | {"method": method})
        run_pending_jobs()
        assert PoolItem.objects.count() == expected_count
    assert f"strata {STRATA}, seed 0" in client.get(get_track_url("pool", track)).text


def test_imported_subtopics_are_scored_and_downloaded(client, tmp_path):
    track = make_track("alpha_nDCG@10", "StRecall@2", "AP")
    run = make_run(track, {"1": "b a c", "2": "d"})
    import_test_judgments(track, SUBTOPIC_QRELS)
    version = create_qrels_version(track)
    assert export_qrels_version(version)[0].decode() == SUBTOPIC_QRELS
    leaderboard = assert_download_gives_leaderboard(track, version, run, tmp_path)
    assert leaderboard.rows[0].means["StRecall@2"] == pytest.approx((2 / 3 + 1) / 2)

    import_test_judgments(track, SUBTOPIC_QRELS.replace("1 2 b 0", "1 2 b 1"))
    assert diff_qrels_versions(version).totals == {"added": 0, "removed": 0, "changed": 1}
    client.force_login(factories.make_user_with_role(track.campaign, "organizer"))
    url = reverse("api:leaderboard", args=track.tasks.get().url_args)
    assert client.get(url).json()["sample_estimates"] == []


def test_import_says_if_the_file_does_not_fit_the_tracks_measures():
    track = make_track("AP")
    with pytest.raises(InputError, match="read with a diversity measure"):
        import_test_judgments(track, SUBTOPIC_QRELS)
    track.tasks.update(measures=["NRBP"])
    _source, report, _is_new = import_test_judgments(track, "1 0 a 1\n")
    assert [problem.kind for problem in report.problems] == ["no subtopics"]


def test_export_and_load_keep_subtopics_and_strata(tmp_path):
    track = make_track("alpha_nDCG@10", "xinfAP")
    add_run(task := track.tasks.get(), "run", {"1": "d c b a"})
    content = "1 1 a 1 1\n1 2 a 1 2\n1 2 c 2 1\n1 0 b 2 -1\n1 0 d 2 0\n"
    import_test_judgments(track, content)
    expected_means = get_version_leaderboard(task, create_qrels_version(track)).rows[0].means
    release_tasks(task)
    export_to_directory(track.campaign, tmp_path / "out")
    Campaign.objects.update(slug="old")
    for _attempt in range(2):
        loaded_track = load_campaign_file(tmp_path / "out/campaign.toml").tracks.get()
    run_pending_jobs()
    version = loaded_track.qrels_versions.get()
    assert export_qrels_version(version)[0].decode() == content
    assert (
        get_version_leaderboard(loaded_track.tasks.get(), version).rows[0].means == expected_means
    )
