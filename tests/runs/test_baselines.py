"""Generated baselines and fused runs, and the indexes that baselines search."""

import subprocess
import sys
from dataclasses import replace

import pytest
from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from assessments.judgments.imports import import_judgments
from assessments.models import PoolItem
from assessments.pools.build import build_pool
from assessments.pools.strategies import Strategy, select_pool_runs
from assessments.qrels.versions import request_qrels_freeze
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.models import Invitation, Job, Team
from campaign.teams.invitations import create_invitation
from campaign.teams.membership import grant_role
from campaign.topics.images import add_images
from runs.baselines import index_store
from runs.baselines.fusion import request_fusion
from runs.baselines.jobs import request_baselines
from runs.leaderboards.queries import get_live_leaderboard
from runs.models import Dictionary, Run, StoredIndex
from runs.releases.publish import release_results
from runs.submissions.upload import submit_run
from tests.support import factories
from tests.support.requirements import ROOT
from tests.support.search import (
    add_documents,
    add_image_documents,
    make_image_file,
    make_search_fixture,
    read_ranked_ids,
)

QRELS = "1 0 en1 1\n1 0 de1 1\n2 0 en3 1\n2 0 de2 1\n"


@pytest.fixture
def site(db):
    return make_search_fixture()


def finish_job_and_get_runs(job):
    run_pending_jobs()
    job.refresh_from_db()
    assert job.state == "done", job.error
    return list(Run.objects.filter(pk__in=job.result["runs"]))


def create_baseline(task, **kwargs):
    return finish_job_and_get_runs(request_baselines(task, **kwargs, actor=None))[0]


def create_fused_run(task, runs, method, **kwargs):
    run_ids = [run.pk for run in runs]
    return finish_job_and_get_runs(
        request_fusion(task, runs=run_ids, method=method, **kwargs, actor=None)
    )[0]


def upload_run(task, name, rankings, language="en"):
    team = factories.make_team(task.campaign, f"team-{name}")
    lines = "".join(
        f"{topic} Q0 {document} {rank} {10 - rank} tag\n"
        for topic, documents in rankings.items()
        for rank, document in enumerate(documents.split(), 1)
    )
    details = {"name": name, "topic_language": language}
    submit_run(
        task=task,
        team=team,
        upload=factories.make_uploaded_file("r", lines),
        details=details,
        actor=None,
        exempt=True,
    )
    run_pending_jobs()
    return Run.objects.get(name=name)


def import_and_freeze_qrels(site, qrels=QRELS, split="test"):
    import_judgments(
        site.track,
        factories.make_uploaded_file("qrels.txt", qrels),
        name=split,
        split=split,
        actor=None,
    )
    request_qrels_freeze(site.track, split=split, actor=None)
    run_pending_jobs()


def test_baseline_from_form_is_labelled_scored_pooled_and_shows_settings(site):
    import_and_freeze_qrels(site)
    form = {"model": "prosit", "units": "words", "topic_fields": "T"}
    response = site.client.post(reverse("baselines", args=site.mono.url_args), form)
    job = Job.objects.get(handler="runs.baselines")
    assert response.url == job.get_absolute_url()
    (run,) = finish_job_and_get_runs(job)
    assert (run.origin, run.name, run.topic_fields) == ("baseline", "prosit-words-T", "T")
    assert read_ranked_ids(run) == {"1": ["en1", "en2"], "2": ["en3"]}
    assert job.done == job.total == 4 + 2
    assert get_live_leaderboard(site.mono, "test").rows[0].means["AP"] == 1
    page = site.client.get(run.get_absolute_url()).text
    assert all(f"<bdi>{value}</bdi>" in page for value in ("prosit", "words", "1.5"))
    build_pool(site.track, actor=None)
    run_pending_jobs()
    assert set(PoolItem.objects.values_list("document", flat=True)) == {"en1", "en2", "en3"}


def test_varied_baselines_share_two_indexes_and_are_not_duplicated(site, monkeypatch):
    job = request_baselines(site.mono, varied=True, actor=None)
    runs = finish_job_and_get_runs(job)
    assert len({run.name for run in runs}) == 6
    assert StoredIndex.objects.count() == 2
    monkeypatch.setattr(index_store, "build_index", None)
    index_store._index_cache.clear()
    Job.objects.filter(pk=job.pk).update(
        state="queued", available_at=factories.get_time_from_now(-1)
    )
    assert finish_job_and_get_runs(job) == runs
    assert create_baseline(site.mono) == runs[0]
    assert Run.objects.count() == 6


def test_edited_topic_produces_new_run_with_new_name(site):
    first = create_baseline(site.mono)
    site.topic.texts.filter(language="en").update(title="bread")
    second = create_baseline(site.mono)
    assert (first.name, second.name) == ("okapi-stems-TD", "okapi-stems-TD-2")
    assert read_ranked_ids(second)["1"] == ["en4"]


def test_index_is_invalidated_when_documents_change(site, django_capture_on_commit_callbacks):
    create_baseline(site.multi)
    add_documents(site.en, {"en5": "solar solar panels"})
    assert [index.language for index in StoredIndex.objects.all()] == ["de"]
    assert "en5" in read_ranked_ids(create_baseline(site.mono))["1"]
    index_path = str(StoredIndex.objects.get(language="en").file)
    with django_capture_on_commit_callbacks(execute=True):
        site.en.batches.last().delete()
    assert not default_storage.exists(index_path)
    assert "en5" not in read_ranked_ids(create_baseline(site.mono))["1"]
    site.campaign.delete()
    assert not StoredIndex.objects.exists()


def test_corrupt_index_is_rebuilt(site):
    create_baseline(site.mono)
    with default_storage.open(str(StoredIndex.objects.get().file), "wb") as file:
        file.write(b"damaged")
    index_store._index_cache.clear()
    assert read_ranked_ids(create_baseline(site.mono, fields="T"))["2"] == ["en3"]


def test_bilingual_collection_has_one_index_per_language(site):
    add_documents(site.en, {"mixed": "Sonne solar"}, language="de")
    run = create_baseline(site.mono, translated_topics=True)
    batch_counts = {index.language: index.batches.count() for index in StoredIndex.objects.all()}
    assert batch_counts == {"en": 1, "de": 1}
    assert set(read_ranked_ids(run)["1"]) == {"en1", "en2", "mixed"}


def test_invalid_baseline_request_is_rejected_before_enqueueing(site, settings):
    id_collection = factories.make_collection(site.campaign, "ids")
    task = factories.make_task(site.track, "ids", [id_collection, site.en])
    import_documents(id_collection, factories.make_uploaded_file("ids.txt", "a1\na2\n"), actor=None)
    run_pending_jobs()
    jobs = Job.objects.count()
    assert "text of all documents" in site.client.get(reverse("baselines", args=task.url_args)).text
    for searched_task, kwargs, expected_message in [
        (task, {}, "text of all documents of “ids”"),
        (site.mono, {"model": "bm26"}, "no model bm26"),
        (site.mono, {"topic_language": "de"}, "one of the task's"),
        (site.mono, {"images": "results"}, "no images"),
        (
            site.mono,
            {"dictionaries": {"en": factories.make_uploaded_file("d.tsv", "a\tb")}},
            "en is not one",
        ),
        (site.multi, {"merging": "logistic"}, "training topics"),
    ]:
        with pytest.raises(ValidationError, match=expected_message):
            request_baselines(searched_task, **kwargs, actor=None)
    settings.LIMITS = replace(settings.LIMITS, indexed_documents=3)
    with pytest.raises(ValidationError, match="more than 3 documents"):
        request_baselines(site.mono, actor=None)
    assert Job.objects.count() == jobs


@pytest.mark.parametrize("merging", ["round-robin", "two-step"])
def test_dictionary_translates_for_bilingual_and_multilingual_tasks(site, merging):
    def post_dictionary(task, content):
        body = {
            "dictionaries.de": factories.make_uploaded_file("en-de.tsv", content),
            "merging": merging,
        }
        url = reverse("api:made-run-baselines", args=task.url_args)
        return site.client.post(url, body, format="multipart")

    response = post_dictionary(site.bili, "solar\tSonne\nriver\n")
    assert response.status_code == 400 and "en-de.tsv:2" in response.text
    assert not Dictionary.objects.exists()
    jobs = [
        post_dictionary(task, "solar\tSonne\nriver\tFluss\n").json()
        for task in (site.bili, site.multi)
    ]
    (bilingual,), (multilingual,) = (
        finish_job_and_get_runs(Job.objects.get(pk=job["id"])) for job in jobs
    )
    assert read_ranked_ids(bilingual) == {"1": ["de1"], "2": ["de2"]}
    assert set(read_ranked_ids(multilingual)["1"]) == {"en1", "de1", "en2"}
    assert multilingual.name == f"okapi-stems-TD-dict-en-{merging}"


def test_form_accepts_dictionary_for_varied_baselines_and_reports_invalid_line(site):
    def post_dictionary(content):
        body = {"model": "okapi", "topic_fields": "TD", "varied": ""}
        body["dictionary-de"] = factories.make_uploaded_file("en-de.csv", content.encode("cp1252"))
        return site.client.post(reverse("baselines", args=site.bili.url_args), body)

    assert "en-de.csv:2" in post_dictionary("solar;Sonne\nriver;\n").text
    assert post_dictionary("Word;Translation\r\nsolar;Sonne\r\nriver;Flüsse\r\n").status_code == 302
    runs = finish_job_and_get_runs(Job.objects.get(handler="runs.baselines"))
    assert len(runs) == 6 and read_ranked_ids(runs[0]) == {"1": ["de1"], "2": ["de2"]}
    assert Dictionary.objects.get().sha256 in site.client.get(runs[0].get_absolute_url()).text


def test_translated_topics_run_is_manual_and_empty_run_is_refused(site):
    run = create_baseline(site.bili, translated_topics=True)
    assert (run.construction, run.topic_language) == ("manual", "en")
    assert read_ranked_ids(run) == {"1": ["de1"], "2": ["de2"]}
    job = request_baselines(site.bili, actor=None)
    run_pending_jobs()
    job.refresh_from_db()
    assert job.state == "refused" and "No document was found" in job.error


def test_image_search_retrieves_documents_that_captions_miss(site):
    photos = factories.make_collection(site.campaign, "photos")
    colours = {"p1": ("solar", "red"), "p2": ("a", "red"), "p3": ("b", "blue"), "p4": ("c", "lime")}
    add_image_documents(photos, colours | {f"p{n}": ("d", "blue") for n in range(5, 9)})
    task = factories.make_task(site.track, "photos", [photos], depth=5)
    assert read_ranked_ids(create_baseline(task)) == {"1": ["p1"]}
    run = create_baseline(task, images="results")
    assert (
        run.modality == "mixed"
        and list(read_ranked_ids(run)) == ["1"]
        and len(read_ranked_ids(run)["1"]) == 5
    )
    add_images(
        site.track.topics.get(identifier="2"), [make_image_file("sea.png", "blue")], actor=None
    )
    assert set(read_ranked_ids(create_baseline(task, images="examples"))["2"]) == {
        "p3",
        "p5",
        "p6",
        "p7",
        "p8",
    }


def test_monolingual_reference_is_best_baseline_or_team_run_but_never_fused(site):
    def get_reference():
        run_pending_jobs()
        url = reverse("api:leaderboard", args=site.bili.url_args)
        reference = site.client.get(url).json()["monolingual_reference"]
        return reference["run"], reference["is_baseline"], reference["score"]

    import_and_freeze_qrels(site, "1 0 de1 1\n1 0 de3 1\n2 0 de2 1\n")
    create_baseline(site.bili, translated_topics=True)
    baseline = create_baseline(site.mono_de)
    weak = upload_run(site.mono_de, "weak", {"1": "de3"}, "de")
    assert read_ranked_ids(create_fused_run(site.mono_de, [baseline, weak], "rrf")) == {
        "1": ["de3", "de1"],
        "2": ["de2"],
    }
    assert get_reference() == ("okapi-stems-TD", True, 0.75)
    upload_run(site.mono_de, "strong", {"1": "de1 de3", "2": "de2"}, "de")
    assert get_reference() == ("strong", False, 1)


def test_fusion_form_applies_order_and_weights_and_compares_components(site):
    a = upload_run(site.mono, "a", {"1": "en2 en1 en4", "2": "en3 en4"})
    b = upload_run(site.mono, "b", {"1": "en1 en4 en2", "2": "en4 en3"})
    import_and_freeze_qrels(site)
    form = {"method": "linear", f"run-{a.pk}": "on", f"run-{b.pk}": "on", f"place-{b.pk}": "1"}
    url = reverse("fuse", args=site.mono.url_args)
    assert "or none of them" in site.client.post(url, form | {f"weight-{a.pk}": "3"}).text
    assert "Enter a number" in site.client.post(url, form | {f"place-{a.pk}": "x"}).text
    site.client.post(url, form | {f"weight-{a.pk}": "3", f"weight-{b.pk}": "2"})
    job = Job.objects.get(handler="runs.fuse")
    (run,) = finish_job_and_get_runs(job)
    # With minmax, topic 1 has en1 at 3 x 0.5 + 2 x 1, en2 at 3 x 1 and en4 at 2 x 0.5.
    assert read_ranked_ids(run) == {"1": ["en1", "en2", "en4"], "2": ["en3", "en4"]}
    url_args = [*site.mono.url_args, run.pk]
    detail = site.client.get(reverse("api:made-run-detail", args=url_args)).json()
    assert [component["name"] for component in detail["parts"]] == ["b", "a"]
    assert detail["settings"]["fusion"]["weights"] == [2, 3]
    comparison = site.client.get(reverse("api:made-run-comparison", args=url_args)).json()
    assert comparison["fused"]["means"]["AP"] == 1
    for component in comparison["parts"]:
        actual = (
            component["means"]["AP"],
            component["change"],
            component["wins"],
            component["ties"],
            component["losses"],
        )
        assert actual == (0.75, 0.25, 1, 1, 0)
        # Differences of 0.5 and 0 give t = 1 on one degree of freedom.
        assert component["p"] == pytest.approx(0.5)
    a.team.delete()
    page = site.client.get(job.link).text
    assert "+0.2500" in page and "Deleted" in page


def test_monolingual_runs_merge_into_multilingual_task(site):
    english = upload_run(site.mono, "e", {"1": "en1 en2 en3", "2": "en3"})
    german = upload_run(site.mono_de, "g", {"1": "de1 de2", "2": "de2"}, "de")
    site.multi.only_topics, site.multi.depth = ["1"], 4
    site.multi.save()
    run = create_fused_run(site.multi, [german, english], "round-robin")
    assert read_ranked_ids(run) == {"1": ["de1", "en1", "de2", "en2"]}
    assert (run.origin, run.topic_language) == ("fused", "en")
    biased = create_fused_run(site.multi, [english, german], "biased-round-robin", weights=[2, 1])
    assert read_ranked_ids(biased) == {"1": ["en1", "en2", "de1", "en3"]}
    for task, method in [(site.mono, "max"), (site.multi, "rrf")]:
        with pytest.raises(ValidationError, match="of another task"):
            create_fused_run(task, [english, german], method)
    response = site.client.get(
        reverse("api:made-run-comparison", args=[*run.task.url_args, run.pk])
    )
    assert response.json()["qrels_version"] is None


def test_logistic_merge_trains_only_on_training_topics(site):
    for topic in "345":
        factories.make_topic(site.track, topic, split="training")
    english = upload_run(site.mono, "e", dict.fromkeys("1345", "en1 en2 en3"))
    german = upload_run(site.mono_de, "g", dict.fromkeys("1345", "de1 de2 de3"), "de")
    import_and_freeze_qrels(site, "1 0 en3 1\n")
    training = "3 0 en1 1\n3 0 de1 1\n4 0 de1 1\n4 0 en1 1\n5 0 de1 1\n5 0 en2 1\n"
    import_and_freeze_qrels(site, training, "training")
    # Rank 1 is relevant for 3 of 3 training topics in German, and for 2 of 3 in English.
    assert read_ranked_ids(create_fused_run(site.multi, [english, german], "logistic"))["1"][
        :2
    ] == [
        "de1",
        "en1",
    ]


def test_fused_ranking_and_components_are_hidden_from_teams(site):
    component_runs = [
        upload_run(site.mono, name, {"1": "en1 en2"}) for name in ("secret-a", "secret-b")
    ]
    Run.objects.filter(pk=component_runs[1].pk).update(is_late=True)
    factories.make_team(site.campaign, "organizers")
    run = create_fused_run(site.mono, component_runs, "rrf")
    assert run.is_late and run.team.name == "Organizers-2"
    assert "secret" not in str(run.get_details()) + run.tag
    Run.objects.filter(pk=run.pk).update(is_late=False)
    assert select_pool_runs(Strategy(), site.track) == component_runs[:1]
    with pytest.raises(ValidationError, match="Withdraw it instead"):
        upload = factories.make_uploaded_file("r", "1 Q0 en1 1 1 tag")
        submit_run(
            task=run.task, team=run.team, upload=upload, details={}, replaces=run, actor=None
        )
    member = factories.make_member(component_runs[0].team)
    with pytest.raises(ValidationError, match="Nobody joins"):
        grant_role(site.campaign, member, "member", team=run.team, actor=None)
    invitation = Invitation(campaign=site.campaign, kind="member", team=run.team, email="a@b.org")
    with pytest.raises(ValidationError, match="Nobody joins"):
        create_invitation(invitation, actor=None)
    assert run.team not in Team.objects.approved()
    import_and_freeze_qrels(site)
    site.track.tasks.update(deadline=factories.get_time_from_now(-1))
    release_results(site.track, [site.mono], audience="public", actor=None)
    for name in ("run", "run-trec", "run-parts", "api:run-trec", "api:made-run-detail"):
        url = reverse(name, args=[*site.mono.url_args, run.pk])
        assert factories.create_client(member).get(url).status_code == 404
        assert site.client.get(url).status_code == 200
    page = site.client.get(reverse("run-parts", args=[*site.mono.url_args, run.pk])).text
    assert "All are scored" in page and "another task" not in page


@pytest.mark.parametrize("name", ["baselines", "fuse", "api:made-run-list"])
def test_generated_run_list_query_count_is_constant(site, name):
    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            assert site.client.get(reverse(name, args=site.mono.url_args)).status_code == 200
        return len(queries)

    create_baseline(site.mono)
    create_baseline(site.mono, fields="T")
    expected_count = count_queries()
    create_baseline(site.mono, varied=True)
    assert count_queries() == expected_count


def test_startup_does_not_import_scipy(tmp_path, monkeypatch):
    monkeypatch.setenv("POOLHOUSE_HOME", str(tmp_path))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "poolhouse.settings")
    script = "import django, sys; django.setup(); import poolhouse.urls; print(*sys.modules)"
    module_names = subprocess.check_output(
        [sys.executable, "-c", script], cwd=ROOT, text=True
    ).split()
    assert "runs.baselines" in module_names and "scipy" not in module_names
