"""Loading a campaign file again, after the site, the file or both have changed."""

from datetime import UTC, datetime

import pytest

from assessments.judgments.imports import withdraw_source
from assessments.models import JudgmentImport
from assessments.qrels.versions import request_qrels_freeze
from campaign.audit.log import record_event, save_and_record
from campaign.jobs import run_pending_jobs
from campaign.models import (
    AnswerKey,
    AuditEvent,
    Campaign,
    Collection,
    DocumentBatch,
    QrelsVersion,
    Task,
    Team,
    Topic,
    TopicImage,
    TopicText,
    Track,
)
from campaign.models.imports import LoadRecord
from campaign.teams.membership import save_team
from campaign.topics.images import remove_image
from campaign.topics.text_deletion import delete_texts, plan_text_deletion
from campaign.topics.workflow import move_topic, review_topic, save_topic_text
from campaign.tracks.updates import save_campaign, save_task, save_track
from cranfield.diagnostics import InputError
from poolhouse.campaign_file.loader import load_campaign_file
from poolhouse.track_types.qa.answer_keys import save_question
from runs.models import Run
from runs.submissions.updates import withdraw_run
from runs.submissions.upload import submit_run
from tests.support import factories
from tests.support.judgments import get_or_create_pool_item, make_judgment, read_version_grades
from tests.support.media import PNG

pytestmark = pytest.mark.django_db

FILES = {
    "campaign.toml": """slug = "tiny"
title = "Tiny"

[collections.news]
language = "English"
files = ["news.tsv"]

[tracks.adhoc]
pool_depth = 10
qrels = "qrels.txt"
topics = { en = "en.tsv", de = "de.tsv" }
example_images = { 1 = ["example.png"] }

[tracks.adhoc.tasks.mono]
topic_languages = ["en"]
collections = ["news"]
measures = ["map"]
deadline = 2030-01-01T00:00:00-12:00
runs = [{ name = "first", team = "A", file = "first.txt" }]

[tracks.qa]
kind = "qa"
topics.en = "questions.tsv"
""",
    "news.tsv": "a\tone\nb\ttwo\n",
    "en.tsv": "1\tCats\n2\tDogs\n",
    "de.tsv": "1\tKatzen\n2\tHunde\n",
    "questions.tsv": "id\ttype\tquestion\tanswer\nq1\tF\tWhich river?\tNile\n",
    "qrels.txt": "1 0 a 1\n2 0 b 1\n",
    "first.txt": "1 Q0 a 1 2 x\n2 Q0 a 1 1 x\n",
}
EXTENDED_DEADLINE = datetime(2031, 1, 1, tzinfo=UTC)
STORED_MODELS = [Campaign, Collection, DocumentBatch, Track, Task, Team, Topic, TopicText]
STORED_MODELS += [TopicImage, AnswerKey, Run, JudgmentImport, QrelsVersion, AuditEvent]


class CampaignDirectory:
    def __init__(self, path):
        self.path = path
        for name, content in FILES.items():
            (path / name).write_text(content)
        (path / "example.png").write_bytes(PNG)

    def edit(self, name, old, new):
        content = (self.path / name).read_text()
        assert old in content
        (self.path / name).write_text(content.replace(old, new))

    def load(self, **kwargs):
        """Return the printed lines."""
        lines = []
        load_campaign_file(self.path / "campaign.toml", lines.append, **kwargs)
        return lines


@pytest.fixture
def directory(tmp_path):
    directory = CampaignDirectory(tmp_path)
    directory.load()
    return directory


@pytest.fixture
def organizer(directory):
    return factories.make_user_with_role(Campaign.objects.get(), "organizer")


def get_snapshot():
    run_pending_jobs()
    return {model.__name__: list(model.objects.order_by("pk").values()) for model in STORED_MODELS}


def get_topic(identifier):
    return Topic.objects.get(identifier=identifier)


def update_and_save(instance, actor, **values):
    for name, value in values.items():
        setattr(instance, name, value)
    if isinstance(instance, Task):
        save_task(instance, instance.collections.all(), actor=actor)
    else:
        {Campaign: save_campaign, Track: save_track, Team: save_team}[type(instance)](
            instance, actor=actor
        )


def delete_row(instance, actor):
    action = f"{instance._meta.model_name}.deleted"
    record_event(Campaign.objects.get(), actor, action, instance)
    instance.delete()


def delete_german_texts(actor):
    track = Track.objects.get(slug="adhoc")
    token = plan_text_deletion(track, track.topics.all(), "de").token
    delete_texts(track, track.topics.all(), "de", confirm=token, actor=actor)


def replace_run(actor, name):
    run, upload = Run.objects.get(), factories.make_uploaded_file("new.txt", "1 Q0 b 1 2 x\n")
    submit_run(
        task=run.task,
        team=run.team,
        upload=upload,
        details={"name": name, "origin": "submitted"},
        replaces=run,
        actor=actor,
    )
    run_pending_jobs()


def release_and_replace_run(actor, name="first"):
    update_and_save(
        Track.objects.get(slug="adhoc"), actor, topics_release_at=factories.get_time_from_now(-1)
    )
    replace_run(actor, name)


def rename_all_objects(actor):
    update_and_save(Campaign.objects.get(), actor, slug="small")
    update_and_save(Track.objects.get(slug="adhoc"), actor, slug="news")
    update_and_save(Task.objects.get(), actor, slug="english")
    update_and_save(Team.objects.get(), actor, name="Alpha")
    collection = Collection.objects.get()
    collection.slug = "papers"
    save_and_record(collection, collection.campaign, actor)


SITE_EDITS = {
    "title": lambda actor: update_and_save(Campaign.objects.get(), actor, title="Small"),
    "pool depth": lambda actor: update_and_save(
        Track.objects.get(slug="adhoc"), actor, pool_depth=100
    ),
    "deadline": lambda actor: update_and_save(
        Task.objects.get(), actor, deadline=EXTENDED_DEADLINE
    ),
    "cleared deadline": lambda actor: update_and_save(Task.objects.get(), actor, deadline=None),
    "renames": rename_all_objects,
    "corrected topic": lambda actor: save_topic_text(
        get_topic("1"), "en", {"title": "X"}, version=1, actor=actor
    ),
    "moved topic": lambda actor: move_topic(get_topic("2"), "training", confirm=2, actor=actor),
    "rejected topic": lambda actor: review_topic(get_topic("2"), decision="rejected", actor=actor),
    "deleted topic": lambda actor: delete_row(get_topic("1"), actor),
    "deleted language": delete_german_texts,
    "removed image": lambda actor: remove_image(TopicImage.objects.get(), actor=actor),
    "answers": lambda actor: save_question(
        get_topic("q1"), "D", {"en": {"has_none": True}}, actor=actor
    ),
    "removed answers": lambda actor: save_question(get_topic("q1"), "F", {"en": {}}, actor=actor),
    "withdrawn run": lambda actor: withdraw_run(Run.objects.get(), actor=actor),
    "replaced run": release_and_replace_run,
    "renamed run": lambda actor: release_and_replace_run(actor, "second"),
    "declined team": lambda actor: update_and_save(Team.objects.get(), actor, state="declined"),
    "deleted team": lambda actor: delete_row(Team.objects.get(), actor),
    "deleted task": lambda actor: delete_row(Task.objects.get(), actor),
    "deleted track": lambda actor: delete_row(Track.objects.get(slug="adhoc"), actor),
    "deleted documents": lambda actor: delete_row(DocumentBatch.objects.get(), actor),
    "withdrawn source": lambda actor: withdraw_source(JudgmentImport.objects.get(), actor=actor),
    "frozen version": lambda actor: request_qrels_freeze(
        Track.objects.get(slug="adhoc"), rule="lowest", actor=actor
    ),
}


@pytest.mark.parametrize("edit", SITE_EDITS)
def test_unchanged_file_reverts_nothing_with_or_without_load_records(directory, organizer, edit):
    SITE_EDITS[edit](organizer)
    expected = get_snapshot()
    directory.load()
    assert get_snapshot() == expected

    LoadRecord.objects.all().delete()  # as on a site that 0.1.0 loaded
    try:
        directory.load()
    except InputError as error:
        assert "conflict in" in str(error)
        assert get_snapshot() == expected
        directory.load(overrides={"all": "site"})
        directory.load()
    assert get_snapshot() == expected


@pytest.mark.parametrize("has_records", [True, False])
def test_file_only_changes_are_listed_and_applied(directory, organizer, has_records):
    if not has_records:
        LoadRecord.objects.all().delete()
    update_and_save(Task.objects.get(), organizer, quota=3)
    directory.edit("campaign.toml", "pool_depth = 10", "pool_depth = 20")
    directory.edit("campaign.toml", "2030", "2032")
    directory.edit("en.tsv", "Dogs\n", "Hounds\n3\tBirds\n")
    directory.edit("questions.tsv", "Nile", "Amazon")
    directory.edit("first.txt", "2 Q0 a", "2 Q0 b")
    directory.edit("qrels.txt", "2 0 b 1\n", "2 0 b 1\n3 0 a 1\n")
    before = get_snapshot()
    planned_changes = directory.load(dry_run=True)
    assert get_snapshot() == before
    assert "change tracks.adhoc.pool_depth: 10 -> 20" in planned_changes
    assert 'change tracks.adhoc.topics.2.en.title: "Dogs" -> "Hounds"' in planned_changes
    assert "add tracks.adhoc.topics: 3 (en)" in planned_changes
    assert directory.load()[: len(planned_changes)] == planned_changes
    task = Task.objects.get()
    assert (task.track.pool_depth, task.deadline.year, task.quota) == (20, 2032, 3)
    assert (get_topic("2").original.title, AnswerKey.objects.get().answers) == (
        "Hounds",
        ["Amazon"],
    )
    assert list(Run.objects.values_list("state", flat=True)) == ["replaced", "standing"]
    assert list(QrelsVersion.objects.values_list("judgments", flat=True)) == [3, 2]
    assert directory.load() == []


CONFLICTS = [
    ("deadline", "campaign.toml", "2030", "2032", "tracks.adhoc.tasks.mono.deadline"),
    ("corrected topic", "en.tsv", "Cats", "Lions", "tracks.adhoc.topics.1.en.title"),
    ("deleted topic", "en.tsv", "Cats", "Lions", "tracks.adhoc.topics.1"),
    ("answers", "questions.tsv", "Nile", "Amazon", "tracks.qa.topics.q1.en.answers"),
    ("withdrawn run", "first.txt", "2 Q0 a", "2 Q0 b", "tracks.adhoc.tasks.mono.runs.A.first"),
    ("replaced run", "first.txt", "2 Q0 a", "2 Q0 b", "tracks.adhoc.tasks.mono.runs.A.first"),
    ("deleted task", "first.txt", "2 Q0 a", "2 Q0 b", "tracks.adhoc.tasks.mono"),
    ("withdrawn source", "qrels.txt", "2 0 b", "2 0 a", "tracks.adhoc.qrels"),
    ("frozen version", "qrels.txt", "2 0 b", "2 0 a", "tracks.adhoc.qrels"),
]


@pytest.mark.parametrize(("edit", "name", "old", "new", "key"), CONFLICTS)
def test_conflict_stores_nothing_until_resolved(directory, organizer, edit, name, old, new, key):
    SITE_EDITS[edit](organizer)
    directory.edit(name, old, new)
    directory.edit("campaign.toml", '"Tiny"', '"Changed"')
    before = get_snapshot()
    with pytest.raises(InputError, match=rf"campaign.toml:\d+: conflict in {key}: .*--use-file"):
        directory.load()
    assert get_snapshot() == before
    directory.load(overrides={"all": "site"})
    resolved_snapshot = get_snapshot()
    assert {model for model in resolved_snapshot if resolved_snapshot[model] != before[model]} == {
        "Campaign",
        "AuditEvent",
    }
    directory.load()
    assert get_snapshot() == resolved_snapshot
    directory.load(overrides={key: "file"})
    assert get_snapshot() != resolved_snapshot
    assert not [line for line in directory.load() if line.startswith(f"keep {key}:")]


def test_conflict_reports_both_values_and_line(directory, organizer):
    SITE_EDITS["deadline"](organizer)
    directory.edit("campaign.toml", "2030", "2032")
    expected = 'toml:18: .* the file has "2032-01-01 12:00:00.00:00", the site has "2031-01-01 00:'
    with pytest.raises(InputError, match=expected):
        directory.load()


def test_edit_between_planning_and_storing_is_not_overwritten(directory, organizer):
    directory.edit("en.tsv", "Cats", "Lions")

    def edit_site_while_listing(line):
        if "tracks.adhoc.topics" in line:
            SITE_EDITS["corrected topic"](organizer)

    with pytest.raises(InputError, match="conflict in tracks.adhoc.topics.1.en.title"):
        load_campaign_file(directory.path / "campaign.toml", edit_site_while_listing)
    assert get_topic("1").original.title == "X"


def test_file_updated_after_rename_keeps_merge_base(directory, organizer):
    update_and_save(Track.objects.get(slug="adhoc"), organizer, slug="news", pool_depth=50)
    delete_row(get_topic("2"), organizer)
    directory.edit("campaign.toml", "tracks.adhoc", "tracks.news")
    expected = get_snapshot()
    directory.load()
    assert get_snapshot() == expected


def test_rejected_run_is_resubmitted_by_next_load(directory):
    directory.edit("first.txt", "2 Q0 a", "2 Q0 z")
    for _attempt in range(2):
        with pytest.raises(InputError, match="document z is not in"):
            directory.load()


def test_new_run_is_not_assigned_to_declined_team_with_same_name(directory):
    factories.make_team(Campaign.objects.get(), "B", state="declined")
    directory.edit("campaign.toml", 'team = "A"', 'team = "B"')
    with pytest.raises(InputError, match="toml:19: .*The team “B” exists already"):
        directory.load()


def test_run_with_no_judged_document_gets_warning(directory):
    directory.edit("first.txt", "1 Q0 a", "1 Q0 b")
    assert "first.txt: warning: none of its documents, such as b, is judged" in directory.load()[-1]


@pytest.mark.parametrize(
    "line",
    ["x = " + "[" * 5000 + "]" * 5000, "x" + ".x" * 5000 + " = 1", "x = " + "9" * 5000],
    ids=["lists", "keys", "digits"],
)
def test_toml_past_parser_limits_is_rejected_with_line(tmp_path, line):
    (tmp_path / "campaign.toml").write_text(f'slug = "tiny"\n{line}\n')
    with pytest.raises(InputError, match="campaign.toml:2: .*(too deeply|too many digits)"):
        load_campaign_file(tmp_path / "campaign.toml")


def test_changed_qrels_are_frozen_without_unfinished_judgments(directory):
    track = Track.objects.get(slug="adhoc")
    make_judgment(get_or_create_pool_item(track, "1", "a"), 0)
    get_or_create_pool_item(track, "2", "a")
    directory.edit("qrels.txt", "1 0 a 1\n", "1 0 a 1\n1 0 b 0\n")
    assert (
        "freeze tracks.adhoc.qrels: a new version from “campaign file”, "
        "without the assessors' judgments (1)"
    ) in directory.load(dry_run=True)
    directory.load()
    version = track.qrels_versions.get(number=2)
    assert read_version_grades(version) == {("1", "a"): 1, ("1", "b"): 0, ("2", "b"): 1}
    assert version.left_out == {}
