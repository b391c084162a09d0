"""Uploads, scores, reports and exports of a classification task."""

from pathlib import Path

import pytest
from click.testing import CliRunner
from django.core.cache import caches
from django.core.exceptions import ValidationError
from django.urls import reverse

from assessments.models import PoolItem
from campaign.jobs import run_pending_jobs
from campaign.models import Campaign
from cranfield.diagnostics import InputError, Report
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.cli.eval_labels import command as eval_labels
from poolhouse.exports.collection import export_test_collection
from poolhouse.track_types.classification.label_settings import rename_label, save_labels
from runs.leaderboards.queries import wait_for_leaderboard
from runs.models import Run
from tests.support import factories
from tests.support.classification import (
    GOLD,
    LABELS,
    format_item_file,
    format_label_table,
    freeze_labels,
    import_item_text,
    make_label_site,
    submit_labels,
)

# cat: precision 1, recall 2/3, F1 4/5. dog: 2/3, 1 and 4/5. sea lion is missing: F1 0.
RUN = {"i5": "dog", "i4": "dog", "i3": "dog", "i2": "cat", "i1": "cat"}


def make_scored_site(gold=GOLD, run=RUN, **options):
    site = make_label_site(**options)
    import_item_text(site, format_item_file(gold), label_column="class", batch_size=3)
    submit_labels(site, "partial", run)
    freeze_labels(site)
    submit_labels(site, "perfect", gold)
    site.organizer = factories.create_client(
        factories.make_user_with_role(site.campaign, "organizer")
    )
    return site


def get_rows(site):
    rows = site.organizer.get(reverse("api:leaderboard", args=site.task.url_args)).json()["rows"]
    return {row["run"]: row for row in rows}


def test_leaderboard_report_and_pages(db):
    site = make_scored_site()
    rows = get_rows(site)
    assert list(rows) == ["perfect", "partial"]
    assert rows["partial"]["scores"]["macro_f1"] == pytest.approx(8 / 15)
    assert rows["partial"]["scores"]["accuracy"] == pytest.approx(4 / 6)
    assert (rows["perfect"]["low"], rows["perfect"]["high"]) == (1, 1)
    assert rows["partial"]["low"] < 8 / 15 < rows["partial"]["high"]

    report_args = [*site.task.url_args, rows["partial"]["key"]]
    report = site.organizer.get(reverse("api:task-classes", args=report_args)).json()
    caches["derived"].clear()
    assert site.organizer.get(reverse("api:task-classes", args=report_args)).json() == report
    assert [tuple(cell.values()) for cell in report["confusion"]] == [
        ("cat", "cat", 2),
        ("cat", "dog", 1),
        ("dog", "dog", 2),
        ("sea lion", None, 1),
    ]
    assert [row["f1"] for row in report["classes"]] == pytest.approx([0.8, 0.8, 0])
    assert (
        "count as wrong: 1 of 6"
        in site.organizer.get(reverse("task-classes", args=report_args)).text
    )

    task_url = site.task.get_absolute_url()
    assert "bootstrap test" in site.organizer.get(task_url).text
    tests = site.organizer.get(reverse("api:significance", args=site.task.url_args)).json()
    assert (tests["test"], tests["pairs"][0]["p"]) == (
        "bootstrap",
        pytest.approx(rows["partial"]["p_against_best"]),
    )
    paths = ["significance/", f"significance/?against={rows['perfect']['key']}", "table.tex"]
    urls = [task_url + path for path in paths] + [Run.objects.first().get_absolute_url()]
    urls += [
        reverse(name, args=site.task.url_args)
        for name in ("upload", "provisional", "task-settings")
    ]
    track_pages = [
        "track",
        "items",
        "topics",
        "assignments",
        "progress",
        "quality",
        "qrels",
        "track-settings",
    ]
    urls += [reverse(name, args=site.track.url_args) for name in track_pages]
    assert [url for url in urls if site.organizer.get(url).status_code != 200] == []
    # Bootstrap samples must never be presented as topics.
    for path in ("plots/", "compare/", "heat-map.svg", "reports/"):
        assert site.organizer.get(task_url + path).status_code == 404
    assert (
        site.organizer.post(reverse("api:pool-builds", args=site.track.url_args)).status_code == 400
    )


@pytest.mark.parametrize(
    ("run", "expected_message"),
    [
        ({"i1": "cat", "i01": "cat"}, "bad.tsv:3: item i01 is not one of the items"),
        ({"i1": "Cat"}, "bad.tsv:2: item i1 has the unknown label Cat"),
        ({"i1": "cat", "i1 ": "dog"}, "bad.tsv:3: item i1 is already at line 2"),
        ({"i1": "cat", "t1": "cat"}, "item t1 is not one of the items"),
    ],
)
def test_invalid_run_is_refused(db, run, expected_message):
    site = make_label_site()
    site.track.training_release_at = None
    site.track.save()
    import_item_text(site, format_item_file(GOLD))
    import_item_text(site, format_item_file({"t1": "cat"}), split="training")
    submission = submit_labels(
        site, "bad", run, actor=factories.make_member(site.team), exempt=False
    )
    assert submission.state == "rejected"
    assert expected_message in "\n".join(Report.from_dict(submission.report).lines())


def test_labels_that_runs_may_name_can_only_be_added(db):
    site = make_scored_site()
    expected_rows = get_rows(site)
    for change in (
        lambda: save_labels(site.track, LABELS[:2], multi_label=False, actor=None),
        lambda: save_labels(site.track, LABELS, multi_label=True, actor=None),
        lambda: rename_label(site.track, "cat", "feline", actor=None),
    ):
        with pytest.raises(ValidationError):
            change()
    url = reverse("api:track-detail", args=site.track.url_args)
    swapped_grades = {"1": "dog", "2": "cat", "3": "sea lion"}
    assert site.organizer.patch(url, {"grades": swapped_grades}, format="json").status_code == 400
    save_labels(site.track, ["cow", *reversed(LABELS)], multi_label=False, actor=None)
    assert site.track.grades == {"4": "cow", "1": "cat", "2": "dog", "3": "sea lion"}
    assert get_rows(site) == expected_rows


def write_files(files, directory):
    for name, content in files:
        (path := directory / name).parent.mkdir(parents=True, exist_ok=True)
        blocks = [content] if isinstance(content, str | bytes) else content
        path.write_bytes(
            b"".join(block.encode() if isinstance(block, str) else block for block in blocks)
        )


@pytest.mark.parametrize("multi_label", [False, True])
def test_export_loads_back_and_its_command_prints_the_scores(
    db, tmp_path, monkeypatch, multi_label
):
    gold = GOLD | ({"i1": ["cat", "dog"], "i2": []} if multi_label else {})
    site = make_scored_site(gold, multi_label=multi_label)
    topic_url = reverse("api:topic-detail", args=site.track.topics.first().url_args)
    assert site.organizer.delete(f"{topic_url}?confirm=3").status_code == 204
    run_pending_jobs()
    expected_means = {row.name: row.means for row in wait_for_leaderboard(site.task, "test").rows}
    write_files(export_test_collection(site.campaign, with_names=True), tmp_path)
    monkeypatch.chdir(tmp_path)
    line = next(
        line for line in Path("README.md").read_text().splitlines() if "eval-labels" in line
    )
    result = CliRunner().invoke(eval_labels, line.replace("RUN", "partial").split()[2:])
    assert sorted(result.stdout.splitlines()) == sorted(
        Path("results/pets/test/partial.txt").read_text().splitlines()
    )

    manifest = Path("campaign.toml")
    manifest.write_text(manifest.read_text().replace('slug = "clef"', 'slug = "copy"'))
    task = load_campaign_file(manifest).tasks.get()
    assert {
        row.name: row.means for row in wait_for_leaderboard(task, "test").rows
    } == expected_means
    messages = []
    load_campaign_file(manifest, messages.append)
    assert messages == []


CAMPAIGN_FILE = """
slug = "lab"
[collections.pets]
language = "en"
[tracks.pets]
kind = "classification"
labels = {labels}
items = [{{ file = "items.jsonl", collection = "pets", label_column = "class" }}]
[tracks.pets.tasks.pets]
topic_languages = ["en"]
collections = ["pets"]
measures = ["f1:dog"]
runs = [{{ team = "owls", file = "run.tsv" }}]
"""


def test_campaign_file_imports_items_once_and_merges_labels(db, tmp_path):
    files = {"items.jsonl": format_item_file(GOLD), "run.tsv": format_label_table(RUN)}
    write_files([*files.items(), ("lab.toml", CAMPAIGN_FILE.format(labels=LABELS))], tmp_path)
    task = load_campaign_file(tmp_path / "lab.toml").tasks.get()
    assert wait_for_leaderboard(task, "test").rows[0].means["f1:dog"] == pytest.approx(0.8)
    write_files([("lab.toml", CAMPAIGN_FILE.format(labels=[*LABELS, "cow"]))], tmp_path)
    load_campaign_file(tmp_path / "lab.toml")
    track = Campaign.objects.get().tracks.get()
    assert (len(track.grades), track.topics.count(), track.qrels_versions.count()) == (4, 1, 1)


def test_batches_key_shares_documents_fields_only_on_request(db, tmp_path):
    manifest = f"""
        slug = "lab"
        collections.pets = {{ language = "en", files = ["items.jsonl"] }}
        [tracks.pets]
        kind = "classification"
        labels = {LABELS}
        topics = {{ en = "topics.tsv" }}
        batches = "batches.tsv"
        tasks.pets = {{ topic_languages = ["en"], collections = ["pets"] }}
        """
    files = {"items.jsonl": format_item_file(GOLD), "batches.tsv": "id\tbatch\ni1\tb1\n"}
    write_files([*files.items(), ("topics.tsv", "b1\tPets\n"), ("lab.toml", manifest)], tmp_path)
    with pytest.raises(InputError, match="teams would receive the fields class of i1"):
        load_campaign_file(tmp_path / "lab.toml")
    assert not PoolItem.objects.exists()
    write_files([("lab.toml", manifest + "share_all_fields = true")], tmp_path)
    load_campaign_file(tmp_path / "lab.toml")
    assert PoolItem.objects.get().document == "i1"
