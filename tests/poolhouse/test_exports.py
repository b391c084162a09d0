"""The exported test collection, read by other programs and by `load`."""

import hashlib
import json
import tomllib
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from lxml import html

from assessments.judgments.imports import import_judgments
from assessments.qrels.versions import request_qrels_freeze
from campaign.documents.imports import import_documents
from campaign.http.media import serve_topic_image
from campaign.jobs import run_pending_jobs
from campaign.models import Campaign, Task, TopicImage
from campaign.topics.images import add_images
from cranfield.diagnostics import InputError
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.exports.jobs import export_to_directory
from poolhouse.exports.writers import allocate_file_stem, write_directory
from runs.leaderboards.queries import wait_for_leaderboard
from runs.models import Export, Recipe, Run
from tests.support import factories
from tests.support.leaderboards import add_run, release_tasks
from tests.support.media import PNG

pytestmark = pytest.mark.django_db

RESTRICTED_DOCUMENTS = (
    '{"id": "e1", "text": "hush"}\n{"id": "f,1", "language": "fr", "text": "hush"}\n'
)
QRELS = "1 0 e1 1\n1 0 x-d1 2\n1 0 f,1 1\n2 0 x-d2 1\n2 0 e1 0\n3 0 x-d1 1\n3 0 e1 1\n"


@pytest.fixture
def campaign():
    """Return a campaign with a restricted bilingual collection and an open, id-prefixed one."""
    campaign = factories.make_campaign(is_public=True, guidelines='Say "no"\\\nor yes.')
    track = factories.make_track(campaign, topics="123", grades={"0": "a", "1": "b", "2": "c"})
    track.topics.first().texts.create(language="de", title="Thema", extra={"year": 2})
    track.topics.first().texts.create(language="es", title="hush", state="draft")
    restricted = factories.make_collection(campaign, "closed")
    german = factories.make_collection(campaign, "open", "de", is_restricted=False, id_prefix="x-")
    import_documents(
        restricted, factories.make_uploaded_file("c.jsonl", RESTRICTED_DOCUMENTS), actor=None
    )
    import_documents(
        german, factories.make_uploaded_file("o.tsv", "d1\tsichtbar\nd2\tzwei\n"), actor=None
    )
    run_pending_jobs()
    multi = factories.make_task(track, "multi", measures=["AP", "nDCG@10", "P_LD@5"])
    bili = factories.make_task(track, "bili", [german], measures=["AP", "nDCG@10"])
    details = {"description": "our-method"}
    for name, documents in [("../x", "f,1 x-d2 e1"), ("=x", "x-d1 e1"), ("X", "x-d2 f,1 x-d1")]:
        team = factories.make_team(campaign, f"our-team {name}")
        add_run(multi, name, dict.fromkeys("123", documents), team, details)
    add_run(bili, "our-run", {"1": "x-d2 x-d1", "3": "x-d1"}, team, details)
    import_judgments(
        track, factories.make_uploaded_file("q", QRELS), name="judge-9", kind="model", actor=None
    )
    request_qrels_freeze(track, sources=["judge-9"], left_out={"3": ["fr"]}, actor=None)
    run_pending_jobs()
    return campaign


def get_leaderboard_summaries(campaign):
    leaderboards = [wait_for_leaderboard(task, "test") for task in campaign.tasks.all()]
    return [
        (leaderboard.scoring.topics, leaderboard.scoring.version.model_sources)
        + tuple((row.name, row.team, row.description, row.means) for row in leaderboard.rows)
        for leaderboard in leaderboards
    ]


def read_files(output_directory):
    paths = [path for path in output_directory.rglob("*") if path.is_file()]
    return {path.relative_to(output_directory).as_posix(): path.read_bytes() for path in paths}


def test_export_loads_with_same_leaderboards(campaign, tmp_path):
    output_directory, expected = tmp_path / "out", get_leaderboard_summaries(campaign)
    assert [table[:2] for table in expected] == [(2, ["judge-9"]), (3, ["judge-9"])]
    export_to_directory(campaign, output_directory)
    files = read_files(output_directory)
    all_content = b"".join(files.values())
    assert b"sichtbar" in all_content and b"hush" not in all_content
    assert b"labels by a model: judge-9" in files["README.md"]
    checksums = dict(
        line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines()
    )
    assert checksums == {
        path: hashlib.sha256(content).hexdigest() for path, content in files.items()
    }

    Campaign.objects.update(slug="old")
    loaded_campaign = load_campaign_file(output_directory / "campaign.toml")
    assert (
        get_leaderboard_summaries(loaded_campaign) == expected
        and loaded_campaign.guidelines == campaign.guidelines
    )
    assert loaded_campaign.tracks.get().topics.first().get_text("de").extra == {"year": 2}
    assert (
        load_campaign_file(output_directory / "campaign.toml").tracks.get().qrels_versions.count()
        == 1
    )


def test_late_flags_and_organizers_team_round_trip(campaign, tmp_path):
    Run.objects.filter(name="=x").update(is_late=True)
    campaign.teams.filter(name="our-team X").update(is_organizers=True)
    fused_run = Run.objects.get(name="X")
    Recipe.objects.create(run=fused_run, settings={"fusion": {"k": 60}}, fingerprint="f")
    export_to_directory(campaign, tmp_path / "out")
    runs = json.loads((tmp_path / "out/runs/multi.json").read_text())
    assert [run["settings"] for run in runs if "settings" in run] == [{"fusion": {"k": 60}}]

    Campaign.objects.update(slug="old")
    for _attempt in range(2):
        loaded_campaign = load_campaign_file(tmp_path / "out/campaign.toml")
    runs = Run.objects.filter(task__campaign=loaded_campaign)
    assert (runs.count(), runs.get(is_late=True).name) == (4, "=x")
    assert [team.name for team in loaded_campaign.teams.approved()] == [
        "our-team ../x",
        "our-team =x",
    ]
    assert runs.get(name="X").team.is_organizers


def test_example_images_and_run_answers_round_trip(campaign, tmp_path):
    image_contents = [PNG, PNG + b"other"]
    topic = campaign.tracks.get().topics.get(identifier="2")
    add_images(topic, [ContentFile(content, "x.png") for content in image_contents], actor=None)
    Run.objects.filter(name="X").update(answers={"Which stemmer?": "None"})
    export_to_directory(campaign, tmp_path / "out")

    Campaign.objects.update(slug="old")
    for _attempt in range(2):
        loaded_campaign = load_campaign_file(tmp_path / "out/campaign.toml")
    images = TopicImage.objects.filter(topic__track__campaign=loaded_campaign)
    assert [(image.topic.identifier, serve_topic_image(image).content) for image in images] == [
        ("2", content) for content in image_contents
    ]
    assert Run.objects.get(task__campaign=loaded_campaign, name="X").answers == {
        "Which stemmer?": "None"
    }


def test_priorities_round_trip_and_id_list_loads_without_warning(campaign, tmp_path):
    first_run = Run.objects.get(name="our-run")
    add_run(first_run.task, "a-later-run", {"1": "x-d1"}, first_run.team)
    Run.objects.filter(name="a-later-run").update(priority=2)
    export_to_directory(campaign, tmp_path / "out")
    Campaign.objects.update(slug="old")
    output_lines = []
    runs = Run.objects.filter(
        task__campaign=load_campaign_file(tmp_path / "out/campaign.toml", output_lines.append)
    )
    priorities = runs.filter(task__slug="bili").values_list("name", "priority")
    assert dict(priorities) == {"our-run": 1, "a-later-run": 2}
    assert not [line for line in output_lines if "is empty" in line]


def test_campaign_file_cannot_make_competing_team_the_organizers_team(campaign, tmp_path):
    file = tmp_path / "campaign.toml"
    file.write_text(f'slug = "{campaign.slug}"\norganizers_team = "our-team X"\n')
    with pytest.raises(InputError, match="already has a team"):
        load_campaign_file(file)
    assert not campaign.teams.filter(is_organizers=True).exists()


def test_trec_eval_reproduces_exported_results_from_exported_files(campaign, tmp_path):
    pytrec_eval = pytest.importorskip("pytrec_eval", reason="needs the `reference` extra")
    export_to_directory(campaign, tmp_path / "out")
    files = {
        path: text.decode(errors="replace") for path, text in read_files(tmp_path / "out").items()
    }
    qrels = pytrec_eval.parse_qrel(files["qrels/multi-qrels-v1-model-labelled.txt"].splitlines())
    names = {"map": "AP", "ndcg_cut_10": "nDCG@10"}
    table = json.loads(files["tables/multi-qrels-v1-model-labelled.json"])["rows"]
    runs = json.loads(files["runs/multi.json"])
    assert len({run["file"].casefold() for run in runs}) == 3
    for run in runs:
        ranking = pytrec_eval.parse_run(files[run["file"]].splitlines())
        reference_scores = pytrec_eval.RelevanceEvaluator(qrels, set(names)).evaluate(ranking)
        lines = files[run["file"].replace("runs/multi", "results/multi/test")].splitlines()
        exported_scores = {(name, topic): value for name, topic, value in map(str.split, lines)}
        (row,) = (row for row in table if row["run"] == run["name"])
        for name, measure in names.items():
            values = {topic: scores[name] for topic, scores in reference_scores.items()}
            values["all"] = sum(values.values()) / len(values)
            assert row[measure] == pytest.approx(values["all"])
            assert all(
                exported_scores[name, topic] == f"{value:.4f}" for topic, value in values.items()
            )


def test_anonymous_release_stays_anonymous_in_export(campaign, tmp_path):
    release_tasks(*campaign.tasks.all(), is_anonymous=True)
    release_tasks(*campaign.tasks.all(), audience="team")
    export_to_directory(campaign, tmp_path / "out")
    files = read_files(tmp_path / "out")
    assert not [path for path, content in files.items() if b"our-" in content + path.encode()]
    runs = tomllib.loads(files["campaign.toml"].decode())["tracks"]["adhoc"]["tasks"]["multi"][
        "runs"
    ]
    assert [run["name"] for run in runs] == ["A1", "B1", "C1"]
    assert files["runs/bili/A1.txt"].endswith(b" A1\n")
    assert [run["team"] for run in runs] == ["Team A (multi)", "Team B (multi)", "Team C (multi)"]
    export_to_directory(campaign, tmp_path / "named", with_names=True)
    assert "runs/bili/our-run.txt" in read_files(tmp_path / "named")


def test_static_pages_are_self_contained(campaign, tmp_path):
    with pytest.raises(ValidationError, match="no pages"):
        export_to_directory(campaign, tmp_path / "out", kind="pages")
    multi, bili = Task.objects.all()
    release_tasks(multi, bili, audience="participants")
    release_tasks(multi)
    release_tasks(multi, audience="team")
    export_to_directory(campaign, tmp_path / "out", kind="pages")
    public_directory = tmp_path / "out" / "public"
    files = read_files(public_directory)
    assert [path for path in sorted(files) if path.endswith("html")] == [
        "index.html",
        "multi/2/index.html",
    ]
    assert b"our-run" not in b"".join(files.values()) and b"=x" in files["multi/2/index.html"]
    assert b"=x" in files["multi/2/language-precision-dark.svg"]
    for page in public_directory.rglob("*.html"):
        for _element, _attribute, link, _position in html.parse(page).getroot().iterlinks():
            assert (page.parent / link).resolve().relative_to(public_directory).as_posix() in files


def test_zip_export_replaces_previous_export(campaign):
    client = factories.create_client(factories.make_user_with_role(campaign, "organizer"))
    client.post("/c/clef/exports/", {"kind": "collection"})
    job = client.post("/api/v1/campaigns/clef/exports/").json()
    run_pending_jobs()
    export_id = client.get(f"/api/v1/campaigns/clef/jobs/{job['id']}/").json()["result"]["export"]
    assert Export.objects.get().pk == export_id
    link = f"/c/clef/exports/{export_id}.zip"
    assert link in client.get("/c/clef/exports/").text
    archive = ZipFile(BytesIO(client.get(link).getvalue()))
    assert archive.read("clef-collection/runs/bili/our-run.txt").startswith(b"1 Q0 x-d2 1 ")


def test_write_directory_is_atomic_and_never_overwrites(tmp_path):
    output_directory = tmp_path / "out"
    with pytest.raises(ValueError, match="must be relative and inside the export"):
        write_directory([("a/b", "text"), ("../c", "text")], output_directory)
    assert not output_directory.exists() and not (tmp_path / "c").exists()
    write_directory([("mine", "text")], output_directory)
    with pytest.raises(ValidationError, match="not an empty folder"):
        write_directory([("mine", "other")], output_directory)
    assert (output_directory / "mine").read_text() == "text"


def test_file_stems_are_safe_and_unique():
    used_stems = set()
    names = ["../x", "X", "=1+1", "a_b%", "$x$", "..", "-rf", "NUL", "запуск", "長" * 200]
    assert [allocate_file_stem(name, used_stems) for name in names] == [
        *["x", "X-2", "1_1", "a_b", "x-3", "run", "rf", "_NUL", "запуск", "長" * 56]
    ]
