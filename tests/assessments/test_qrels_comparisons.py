"""A task's leaderboard under two judgment sources or qrels versions."""

import csv
import random
from io import StringIO
from pathlib import Path

import pytest
from django.conf import settings
from django.urls import reverse
from scipy.stats import kendalltau

from assessments.judgments.imports import withdraw_source
from campaign.jobs import run_pending_jobs
from campaign.models import AuditEvent, Job, QrelsVersion
from campaign.topics.deletions import record_topic_deletions
from runs.models import Run, Score, Scoring
from tests.invariants.reference import compute_mean_ap, parse_qrels
from tests.support import factories
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    import_test_judgments,
    make_graded_track,
    make_judgment,
)
from tests.support.leaderboards import add_run
from tests.support.qa import judge_and_freeze, make_qa_fixture

pytestmark = pytest.mark.django_db

# Only topic 1 is shared. By AP, people rank x (1), y (1/2), z (1/3), and the model y, z, x.
HUMAN_QRELS = "1 0 a 1\n1 0 b 0\n1 0 c 0\n2 0 d 1\n"
MODEL_QRELS = "1 0 a 0\n1 0 b 1\n1 0 c 0\n3 0 e 1\n"
RANKINGS = {
    "x": {"1": "a c b", "2": "e"},
    "y": {"1": "b a c", "2": "d", "3": "e"},
    "=z": {"1": "c b a", "2": "d"},
}


class ComparisonClient:
    def __init__(self, task):
        self.task, self.track = task, task.track
        self.client = factories.create_client(
            factories.make_user_with_role(task.campaign, "organizer")
        )

    def get(self, url_name, *args, **query):
        return self.client.get(reverse(url_name, args=[*self.task.url_args, *args]), query)

    def post(self, first, second, url_name="api:qrels-comparison-list", **options):
        url = reverse(url_name, args=self.task.url_args)
        return self.client.post(url, {"first": first, "second": second, **options})

    def compare(self, first="source:lab", second="source:llm", **options):
        self.job_id = self.post(first, second, **options).data["id"]
        run_pending_jobs()
        return self.get_result()

    def get_result(self, **query):
        return self.get("api:qrels-comparison-detail", self.job_id, **query).data["result"]


def get_scores(result, side):
    return {row["run"]: row[side]["score"] for row in result["rows"]}


@pytest.fixture
def site():
    track = make_graded_track(topics=("1", "2", "3"))
    track.tasks.update(measures=["AP", "P@1"])
    task = track.tasks.get()
    team = factories.make_team(task.campaign)
    for name, rankings in RANKINGS.items():
        add_run(task, name, rankings, team)
    import_test_judgments(track, HUMAN_QRELS, "lab")
    import_test_judgments(track, MODEL_QRELS, "llm", kind="model")
    return ComparisonClient(task)


def test_runs_are_scored_on_shared_topics_and_nothing_else_is_stored(site):
    create_qrels_version(site.track)

    def get_stored_state():
        files = set(Path(settings.MEDIA_ROOT).rglob("*.parquet"))
        counts = [model.objects.count() for model in (QrelsVersion, Scoring, Score)]
        return site.get("api:leaderboard").data, counts, files

    state_before = get_stored_state()
    result = site.compare("version:1", "source:llm")
    assert get_stored_state() == state_before
    assert result["topics"] == ["1"]
    assert get_scores(result, "first") == pytest.approx({"x": 1, "y": 1 / 2, "=z": 1 / 3})
    assert get_scores(result, "second") == pytest.approx({"x": 1 / 3, "y": 1, "=z": 1 / 2})
    # One of the three pairs is concordant.
    assert (result["tau"], result["largest_move"]) == (pytest.approx(-1 / 3), 2)
    moves = [(row["run"], row["rank_change"]) for row in result["most_moved"]]
    assert moves == [("x", -2), ("y", 1), ("=z", 1)]
    assert (result["first"]["topic_count"], result["first"]["judgment_count"]) == (2, 3)
    ranks = [row["first"]["rank"] for row in site.get_result(measure="P@1")["rows"]]
    assert ranks == [1, 2, 2]
    assert AuditEvent.objects.filter(action="qrels.compared").count() == 1


def test_random_sources_match_reference_ap_and_scipy_tau(monkeypatch):
    monkeypatch.setattr("assessments.quality.comparison_job.RUNS_PER_JOB", 4)
    generator, documents = random.Random(1), [f"d{index}" for index in range(12)]
    track = make_graded_track(topics="1234")
    track.tasks.update(measures=["AP"], relevance_level=2)
    site = ComparisonClient(track.tasks.get())
    rankings = {
        f"run{index}": {topic: generator.sample(documents, 8) for topic in "1234"}
        for index in range(6)
    }
    for name, lists in rankings.items():
        add_run(site.task, name, {topic: " ".join(lists[topic]) for topic in lists})
    expected_scores = []
    for name, topics in (("lab", "123"), ("llm", "234")):
        text = "".join(
            f"{topic} 0 {document} {generator.randint(0, 2)}\n"
            for topic in topics
            for document in documents
        )
        import_test_judgments(track, text, name)
        qrels = parse_qrels(text.encode())
        shared_qrels = {item: grade for item, grade in qrels.items() if item[0] in "23"}
        expected_scores.append(
            {run: compute_mean_ap(shared_qrels, lists, 2) for run, lists in rankings.items()}
        )
    result = site.compare()
    assert get_scores(result, "first") == pytest.approx(expected_scores[0])
    assert get_scores(result, "second") == pytest.approx(expected_scores[1])
    expected_tau = kendalltau(*(list(scores.values()) for scores in expected_scores)).statistic
    assert result["tau"] == pytest.approx(expected_tau)
    assert not result["is_model_labelled"]
    assert "odel-labelled" not in site.get("qrels-comparison", site.job_id).text


@pytest.mark.parametrize("model_side", ["source:llm", "version:1", "source:assessors"])
def test_model_labels_are_marked_in_page_api_and_downloads(site, model_side):
    create_qrels_version(site.track, sources=["llm"])
    account = factories.make_user_with_role(
        site.task.campaign, "assessor", factories.make_user("llm"), is_model=True
    )
    make_judgment(get_or_create_pool_item(site.track, "1", "b"), 1, assessor=account)
    result = site.compare("source:lab", model_side, keep_unfinished=True)
    assert result["is_model_labelled"]
    assert (result["first"]["model_sources"], result["second"]["model_sources"]) == ([], ["llm"])
    assert "Model-labelled" in site.get("qrels-comparison", site.job_id).text
    assert "(model-labelled)" in Job.objects.get(pk=site.job_id).title
    for url_name in ("qrels-comparison-table", "api:qrels-comparison-table"):
        download = site.get(url_name, site.job_id)
        assert "-model-labelled.csv" in download["Content-Disposition"]
        rows = list(csv.DictReader(StringIO(download.content.decode("utf-8-sig"))))
        assert [row["run"] for row in rows] == ["x", "y", "'=z"]
        assert {(row["first_model_labelled"], row["second_model_labelled"]) for row in rows} == {
            ("", "llm")
        }


def test_unfinished_topics_are_left_out_unless_kept(site):
    make_judgment(get_or_create_pool_item(site.track, "1", "a"), 1)
    make_judgment(get_or_create_pool_item(site.track, "2", "d"), 1)
    get_or_create_pool_item(site.track, "1", "unjudged")
    assert site.compare("source:assessors", "source:lab")["topics"] == ["2"]
    assert site.compare("source:assessors", "source:llm") is None
    assert (
        "no judged topic of this task in common" in site.get("qrels-comparison", site.job_id).text
    )
    assert site.get("qrels-comparison-table", site.job_id).status_code == 404
    assert site.compare("source:assessors", "source:llm", keep_unfinished=True)["topics"] == ["1"]


def test_topic_that_reuses_a_deleted_id_is_not_shared(site):
    create_qrels_version(site.track)
    deleted_topics = site.track.topics.filter(identifier="2")
    record_topic_deletions(deleted_topics)
    deleted_topics.delete()
    factories.make_topic(site.track, "2")
    import_test_judgments(site.track, HUMAN_QRELS, "again")
    assert site.compare("version:1", "source:again")["topics"] == ["1"]


def test_result_drops_deleted_runs_and_counts_new_ones_and_outlives_its_source(site):
    site.compare()
    Run.objects.filter(name="x").delete()
    add_run(site.task, "new", {"1": "a"})
    withdraw_source(import_test_judgments(site.track, HUMAN_QRELS, "lab")[0], actor=None)
    result = site.get_result()
    assert [(row["run"], row["rank_change"]) for row in result["rows"]] == [("y", 0), ("=z", 0)]
    assert (result["tau"], result["most_moved"], result["new_run_count"]) == (1, [], 1)
    assert "Compare again to include them" in site.get("qrels-comparison", site.job_id).text
    Run.objects.all().delete()
    assert site.get_result()["tau"] is None
    assert "No active run" in site.get("qrels-comparison", site.job_id).text


def test_form_enqueues_one_job_and_its_page_polls_until_done(site):
    url = site.post("source:lab", "source:llm", "qrels-comparisons").url
    assert site.post("source:lab", "source:llm", "qrels-comparisons").url == url
    assert "hx-get" in site.client.get(url).text
    run_pending_jobs()
    page = site.client.get(url).text
    assert "-0.3333" in page and "hx-get" not in page
    assert url in site.get("qrels-comparisons").text


def test_invalid_requests_are_refused(site):
    assert "Choose among: source:lab, source:llm" in site.post("source:lab", "version:7").text
    assert "two different" in site.post("source:lab", "source:lab").text
    assert site.post("source:lab", "source:llm", split="training").status_code == 400
    site.compare()
    response = site.get("api:qrels-comparison-detail", site.job_id, measure="RR")
    assert response.status_code == 400 and "one of AP, P@1" in response.text
    other_site = ComparisonClient(factories.make_task(site.track, "other"))
    assert other_site.get("api:qrels-comparison-detail", site.job_id).status_code == 404
    assert "has no run" in other_site.post("source:lab", "source:llm").text


def test_question_answering_source_scores_as_its_frozen_version():
    campaign = factories.make_campaign()
    assessor = factories.make_user_with_role(campaign, "assessor")
    qa = make_qa_fixture(campaign, factories.make_team(campaign), assessor)
    judge_and_freeze(qa)
    site = ComparisonClient(qa.task)
    result = site.compare("version:1", "source:assessors")
    # Questions 2 and 5 have only NIL answers, which no source judges.
    assert result["topics"] == ["1", "3", "4"]
    expected_accuracy = pytest.approx({"worked": 1 / 3, "plain": 2 / 3})
    result = site.get_result(measure="accuracy")
    assert get_scores(result, "first") == get_scores(result, "second") == expected_accuracy
    for name in result["measures"]:
        assert site.get("qrels-comparison", site.job_id, measure=name).status_code == 200
