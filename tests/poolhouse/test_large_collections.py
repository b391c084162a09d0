"""Id mappings, candidate runs and ir-metadata.yml, from the upload to an export that loads back."""

import random
import tomllib
from io import BytesIO
from zipfile import ZipFile

import polars as pl
import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from assessments.judgments.snapshot import load_snapshot
from assessments.models import AdaptivePlan, JudgmentImport, PoolItem
from assessments.pools.build import build_pool
from assessments.pools.id_mappings import set_id_mapping
from assessments.pools.strategies import build_strategy, compute_pool_candidates
from assessments.pools.task_pools import add_plan_candidates, load_task_pools
from assessments.quality.adjudication import find_disagreements
from campaign.common.confirmation import ConfirmationRequired
from campaign.deletion.plans import delete_object, plan_deletion
from campaign.documents import id_mappings
from campaign.jobs import run_pending_jobs
from campaign.models import QrelsVersion, Task, Track
from campaign.storage.files import load_table
from campaign.teams.agreements import set_agreement
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.editions.structure import copy_structure
from poolhouse.exports.collection import export_test_collection
from poolhouse.exports.writers import write_directory
from runs.baselines.fusion import request_fusion
from runs.models import Run, Score
from runs.submissions.candidates import set_candidate_run
from tests.support import factories
from tests.support.factories import create_client, make_uploaded_file
from tests.support.judgments import create_qrels_version, make_judgment
from tests.support.large_collections import build_zip
from tests.support.leaderboards import add_run, import_and_freeze_qrels, release_tasks
from tests.support.search import add_documents
from tests.support.submissions import make_submission_fixture, submit_and_validate, update_instance

pytestmark = pytest.mark.django_db

# Mapped, topic 1 is x, a, c, and topic 2 is d.
PASSAGE_RUN = {"1": "x-1 x-2 b-1 a-4 c-1", "2": "d-1"}
QRELS = "1 0 a 0\n1 0 b 1\n1 0 c 1\n2 0 d 1\n"
EXPECTED_AP = ((1 / 2 + 2 / 3) / 2 + 1) / 2
METADATA = """tag: dense-v2
actor: {team: Owl Laboratory}
research goal: {description: Dense retrieval}
implementation: {source: {repository: "git@example.org:owls/dense.git"}}
method: {automatic: false}
"""


@pytest.fixture
def site():
    return make_submission_fixture()


def map_ids(site, classes="a:b\n", separator="-", **options):
    file = make_uploaded_file("classes.txt", classes) if classes else None
    options = {"is_confirmed": True, "actor": None} | options
    set_id_mapping(site.track, file=file, passage_separator=separator, **options)


def get_ap(name="passages", **filters):
    return Score.objects.filter(run__name=name, **filters).latest("pk").means["AP"]


def download_run(user, run, query=""):
    url = reverse("api:run-trec", args=[*run.task.url_args, run.pk])
    return create_client(user).get(url + query).content.decode()


def list_documents(run_text):
    return " ".join(line.split()[2] for line in run_text.splitlines())


def export_and_load(site, directory):
    write_directory(export_test_collection(site.campaign), directory)
    path = directory / "campaign.toml"
    path.write_text(path.read_text().replace('slug = "clef"', 'slug = "copy"'))
    return load_campaign_file(path)


@pytest.mark.parametrize("seed", range(2))
def test_downloads_give_the_leaderboard_in_trec_eval(site, seed, monkeypatch):
    pytrec_eval = pytest.importorskip("pytrec_eval", reason="needs the `reference` extra")
    monkeypatch.setattr(id_mappings, "MAX_UNCACHED_IDS", seed * 100)
    update_instance(site.track, grades={str(grade): str(grade) for grade in range(3)})
    generator = random.Random(seed)
    classes = {f"d{number}": f"d{generator.randrange(15)}" for number in range(15, 40)}
    map_ids(site, "".join(f"{name} {member}\n" for member, name in classes.items()))
    hits = {
        topic: [
            (generator.randrange(4), f"d{n // 3}-{n % 3}") for n in generator.sample(range(120), 50)
        ]
        for topic in "12"
    }
    grades = [
        (topic, f"d{n}", generator.choice([0, 0, 0, 1, 2])) for topic in "12" for n in range(40)
    ]
    text = "".join(f"{topic} {name} {score}.5\n" for topic in hits for score, name in hits[topic])
    run = submit_and_validate(site, text).run
    import_and_freeze_qrels(site.track, "".join("{} 0 {} {}\n".format(*row) for row in grades))

    expected_run, expected_qrels = {"1": {}, "2": {}}, {"1": {}, "2": {}}
    for topic, topic_hits in hits.items():
        for index, (_score, passage) in enumerate(sorted(topic_hits, reverse=True)):
            document = passage.partition("-")[0]
            expected_run[topic].setdefault(classes.get(document, document), -float(index))
    for topic, document, grade in sorted(grades, key=lambda row: row[2]):
        expected_qrels[topic][classes.get(document, document)] = grade
    qrels_text = create_client(site.organizer).get(reverse("task-qrels", args=site.task.url_args))
    qrels = pytrec_eval.parse_qrel(qrels_text.content.decode().splitlines())
    assert qrels == expected_qrels
    measures = {"map": "AP", "ndcg_cut_10": "nDCG@10", "recip_rank": "RR", "P_5": "P@5"}
    downloaded_run = pytrec_eval.parse_run(download_run(site.member, run).splitlines())
    for ranking in (expected_run, downloaded_run):
        scores = pytrec_eval.RelevanceEvaluator(qrels, set(measures)).evaluate(ranking)
        for trec_name, name in measures.items():
            expected_mean = (scores["1"][trec_name] + scores["2"][trec_name]) / 2
            assert run.scores.get().means[name] == pytest.approx(expected_mean)


def test_version_keeps_its_mapping(site):
    map_ids(site)
    add_run(site.task, "passages", PASSAGE_RUN, site.team)
    import_and_freeze_qrels(site.track, QRELS)
    release = release_tasks(site.task)
    with pytest.raises(ConfirmationRequired, match="Frozen qrels versions keep"):
        map_ids(site, None, "", is_confirmed=False)
    assert Track.objects.get().id_mapping_file
    map_ids(site, None, "")
    add_run(site.task, "later", PASSAGE_RUN, site.team)
    assert get_ap() == get_ap("later") == pytest.approx(EXPECTED_AP)
    run, client = Run.objects.get(name="passages"), create_client(site.organizer)
    url = reverse("api:run-report-ranking", args=[*site.task.url_args, f"r{run.pk}"])
    assert "x-1" not in (ranking := client.get(url).content.decode())
    assert '"x"' in ranking

    create_qrels_version(site.track)
    assert get_ap() == 0
    assert list_documents(download_run(site.organizer, run)) == "x-1 x-2 b-1 a-4 c-1 d-1"
    assert list_documents(download_run(site.member, run)) == "x a c d"
    assert f"?release={release.number}" in client.get(run.get_absolute_url()).text
    assert list_documents(download_run(site.organizer, run, "?release=1")) == "x a c d"


def test_class_is_pooled_and_judged_once(site):
    add_run(site.task, "documents", {"1": "b e"}, site.team)
    build_pool(site.track, depth=2, actor=None)
    run_pending_jobs()
    make_judgment(PoolItem.objects.get(document="b"), 1)
    make_judgment(PoolItem.objects.get(document="e"), 0)
    map_ids(site, "a:b\nf:g\n")
    add_run(site.task, "passages", {"1": "a-1 b-1 a-2 g-1 z-1"}, site.team)
    build_pool(site.track, depth=2, actor=None)
    run_pending_jobs()
    assert sorted(PoolItem.objects.values_list("document", flat=True)) == ["b", "e", "f"]
    import_and_freeze_qrels(site.track, "1 0 g 1\n1 0 a 0\n")
    assert PoolItem.objects.get(document="f").imported_grade == 1
    make_judgment(PoolItem.objects.get(document="f"), 0)
    queue = find_disagreements(load_snapshot(site.track, "test"), JudgmentImport.objects.get())
    assert queue.filter(document="f")["source_grade"].to_list() == [1]
    version = QrelsVersion.objects.get()
    assert not version.left_out
    assert sorted(load_table(version.file, ["document", "grade"]).rows()) == [
        ("a", 1),
        ("e", 0),
        ("f", 1),
    ]


def test_adaptive_judging_uses_classes(site):
    map_ids(site)
    add_run(site.task, "passages", PASSAGE_RUN, site.team)
    plan = AdaptivePlan(track=site.track, split="test")
    strategy = build_strategy(site.track, depth=3)
    items, _run_ids = compute_pool_candidates(site.track, "test", strategy, list(Run.objects.all()))
    add_plan_candidates(plan, items)
    (task_pool,) = load_task_pools(plan, pl.DataFrame({"topic": "1", "document": "b", "grade": 1}))
    assert sorted(task_pool.items["document"]) == ["a", "c", "d", "x"]
    assert task_pool.judgments.rows() == [("1", "a", 1)]
    assert next(task_pool.iter_rankings())[1]["document"].to_list() == ["x", "a", "c", "d"]


def test_fusion_adds_the_votes_of_a_class(site):
    map_ids(site)
    add_run(site.task, "first", {"1": "x-1 a-1"}, site.team)
    add_run(site.task, "second", {"1": "y-1 b-1"}, site.team)
    run_ids = list(Run.objects.values_list("pk", flat=True))
    request_fusion(site.task, runs=run_ids, method="rrf", name="fused", actor=site.organizer)
    run_pending_jobs()
    assert list_documents(download_run(site.organizer, Run.objects.get(name="fused"))) == "a y x"


def test_mapping_and_uploads_are_checked_against_the_collection(site):
    add_documents(site.campaign.collections.get(), {"a": "one", "b": "two", "c_1": "three"})
    with pytest.raises(ValidationError, match="b is assigned to absent"):
        map_ids(site, "absent:b\n")
    with pytest.raises(ValidationError, match="has the id c_1"):
        map_ids(site, None, "_")
    map_ids(site)
    assert submit_and_validate(site, "1 b-1 2.5\n2 c_1-4 1.5\n").state == "accepted"
    report = submit_and_validate(site, "1 b-1 2.5\n2 z-4 1.5\n").report
    assert report["problems"][0]["examples"] == [
        {"line": 2, "reason": "document z is not in the collection"}
    ]


def test_page_and_api_ask_before_they_replace_a_mapping(site):
    client, args = create_client(site.organizer), site.track.url_args
    page_url, api_url = reverse("id-mapping", args=args), reverse("api:id-mapping", args=args)
    assert client.post(page_url, {"file": make_uploaded_file("c", "a:b,c\n")}).status_code == 302
    assert "Nothing is saved yet" in client.post(page_url, {"passage_separator": "#"}).text
    client.post(page_url, {"passage_separator": "#", "confirm": "on"})
    assert client.get(api_url).json() == {"passage_separator": "#", "file_name": "c", "id_count": 2}
    table = client.get(reverse("api:id-mapping-file", args=args)).getvalue()
    assert table == b"class\tmember\na\tb\na\tc\n"
    invalid_data = {"file": make_uploaded_file("c", "a:b\nc:b\n"), "confirm": True}
    assert client.put(api_url, invalid_data, format="multipart").status_code == 400
    assert client.delete(api_url).status_code == 400
    assert client.delete(api_url + "?confirm=true").status_code == 204
    assert client.get(api_url).json()["id_count"] == 0


def test_uploads_may_list_only_candidates(site):
    factories.make_topic(site.track, "secret", split="training")
    url = reverse("api:candidates", args=site.task.url_args)
    file = make_uploaded_file("top100", "1 a 2.5\n1 b 1.5\n2 c 1.5\nsecret s 1.5\n")
    response = create_client(site.organizer).put(url, {"file": file}, format="multipart")
    assert response.json()["topic_count"] == 3
    site.task.refresh_from_db()
    assert list_documents(create_client(site.member).get(url).text) == "a b c"
    assert submit_and_validate(site, "1 b 2.5\n2 c 1.5\n").state == "accepted"
    rejected = submit_and_validate(site, "1 b 2.5\n2 a 1.5\n")
    assert (rejected.state, rejected.report["problems"][0]["examples"]) == (
        "rejected",
        [{"line": 2, "reason": "document a is not a candidate for topic 2"}],
    )
    with pytest.raises(ConfirmationRequired, match="outside the new candidates: 1 of 1"):
        set_candidate_run(site.task, make_uploaded_file("new", "1 a 2.5\n"), actor=None)
    set_agreement(site.campaign, "Research only.", actor=None)
    assert create_client(site.member).get(url).status_code == 403
    assert create_client(site.organizer).delete(url + "?confirm=true").status_code == 204
    assert not Task.objects.get().candidate_file


def test_topic_that_reuses_an_id_inherits_no_candidates(site):
    def upload_candidates():
        file = make_uploaded_file("top100", "1 a 2.5\n2 b 1.5\n")
        set_candidate_run(Task.objects.get(), file, is_confirmed=True, actor=None)

    upload_candidates()
    client, url = create_client(site.organizer), reverse("api:candidates", args=site.task.url_args)
    topic = site.track.topics.get(identifier="2")
    plan = plan_deletion(topic)
    assert any("candidate run" in effect for effect in plan.effects)
    delete_object(topic, campaign=site.campaign, confirmed=plan.total, actor=None)
    factories.make_topic(site.track, "2")
    site.task.refresh_from_db()
    assert list_documents(client.get(url).text) == "a"
    assert submit_and_validate(site, "1 a 2.5\n2 b 1.5\n").state == "rejected"
    upload_candidates()
    assert list_documents(client.get(url).text) == "a b"


def submit_zip(site, metadata=METADATA, **options):
    content = build_zip({"run.txt": "1 Q0 b-1 1 1 tag\n", "ir-metadata.yml": metadata})
    return submit_and_validate(site, content, "run.zip", **options)


def test_metadata_fills_empty_details(site):
    run = submit_zip(site).run
    assert (run.name, run.description, run.construction, run.code_url) == (
        "dense-v2",
        "Dense retrieval",
        "manual",
        "https://example.org/owls/dense.git",
    )
    url = reverse("run-metadata", args=[*site.task.url_args, run.pk])
    assert create_client(site.member).get(url).text == METADATA
    assert submit_zip(site, details={"description": "Typed"}).run.description == "Typed"
    replacement = submit_zip(site, "research goal: {description: New}", replaces=run).run
    assert (replacement.name, replacement.description) == ("dense-v2", "New")
    unsafe_url = "implementation: {source: {repository: 'javascript:alert(1)'}}"
    assert submit_zip(site, unsafe_url).run.code_url == ""
    rejected = submit_zip(site, "tag: a\n b: [")
    assert rejected.state == "rejected"
    assert "ir-metadata.yml:2: is not YAML" in str(rejected.report)


def test_export_loads_back_with_the_same_scores(site, tmp_path):
    map_ids(site)
    add_run(site.task, "passages", PASSAGE_RUN, site.team)
    submit_zip(site)
    candidates = make_uploaded_file("top100", "1 b-1 2.5\n2 d-1 2.5\n")
    set_candidate_run(site.task, candidates, is_confirmed=True, actor=None)
    import_and_freeze_qrels(site.track, QRELS)
    map_ids(site, "x:c\n")
    copy = export_and_load(site, tmp_path)
    assert get_ap(run__task__campaign=copy) == pytest.approx(EXPECTED_AP)
    assert list_documents((tmp_path / "runs/mono/passages.txt").read_text()) == "x a c d"
    assert copy.tasks.get().candidate_details["line_count"] == 2
    upload = Run.objects.get(task__campaign=copy, name="dense-v2").submission.upload
    with upload.open("rb"):
        assert ZipFile(BytesIO(upload.read())).read("ir-metadata.yml").decode() == METADATA

    messages = []
    load_campaign_file(tmp_path / "campaign.toml", messages.append)
    assert copy.tracks.get().qrels_versions.count() == 1
    (tmp_path / "mappings/adhoc.tsv").write_text("a c\n")
    load_campaign_file(tmp_path / "campaign.toml", messages.append)
    assert any("change tracks.adhoc.id_mapping" in message for message in messages)
    # Topic 1 is now x, b, a, and the exported qrels' a and c are one relevant class.
    assert get_ap(run__task__campaign=copy, scoring__version__number=2) == pytest.approx(2 / 3)


def test_anonymous_export_has_no_metadata(site, tmp_path):
    map_ids(site)
    submit_zip(site)
    import_and_freeze_qrels(site.track, QRELS)
    update_instance(site.task, deadline=factories.get_time_from_now(-1))
    release_tasks(site.task, is_anonymous=True)
    write_directory(export_test_collection(site.campaign), tmp_path)
    task = tomllib.loads((tmp_path / "campaign.toml").read_text())["tracks"]["adhoc"]["tasks"]
    assert task["mono"]["runs"][0]["file"].endswith(".txt")
    assert not list(tmp_path.rglob("*.zip"))
    content = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not any(text in content for text in (b"Owl Lab", b"dense-v2", b"owls", b"Dense"))


def test_next_edition_keeps_the_mapping_only(site, django_capture_on_commit_callbacks):
    map_ids(site)
    set_candidate_run(site.task, make_uploaded_file("top100", "1 a-1 2.5\n"), actor=None)
    copy = copy_structure(site.campaign, slug="next", title="Next", actor=site.organizer)
    with django_capture_on_commit_callbacks(execute=True):
        site.track.delete()
    assert load_table(copy.tracks.get().id_mapping_file).rows() == [("b", "a")]
    assert not copy.tasks.get().candidate_file
