"""Copying a campaign as its next edition."""

import os
import re
from itertools import chain, permutations, takewhile

import pytest
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import models
from django.urls import reverse
from lxml import html

from campaign.deletion.plans import delete_object, plan_deletion
from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.models import AnswerKey, Campaign, QrelsVersion, Role, Task, Topic, TopicImage, Track
from campaign.storage.files import get_referenced_files, open_file
from campaign.storage.orphans import delete_orphaned_files
from campaign.teams.agreements import get_current_agreement, set_agreement
from campaign.topics.images import add_images, remove_image
from poolhouse.backups.create import create_backup
from poolhouse.backups.restore import restore_backup
from poolhouse.exports.collection import export_test_collection
from poolhouse.overview.checklist import build_track_phases, find_next_track_step
from runs.leaderboards.errors import ScoresWithheld
from runs.leaderboards.queries import get_leaderboard
from runs.releases.publish import describe_retraction, retract_release
from tests.support import factories
from tests.support.judgments import create_qrels_version, import_test_judgments, read_version_grades
from tests.support.leaderboards import add_run, release_tasks
from tests.support.media import PNG

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("isolated_storage")]

DOCUMENTS = '{"id": "a", "text": "Apples", "image": "a.png"}\n{"id": "b", "text": "Bananas"}\n'
QRELS = "1 0 a 1\n1 0 b 0\n2 0 b 1\n"
EXPECTED_GRADES = {("1", "a"): 1, ("1", "b"): 0, ("2", "b"): 1}
TRAINING_OPTIONS = {"with_training_data": True, "confirm_unreleased": True}


@pytest.fixture
def source():
    """A campaign whose one task is closed, scored and unreleased."""
    campaign = factories.make_campaign(
        "clef-2026", is_public=True, guidelines="Rules", doi="10.1000/1"
    )
    collection = factories.make_collection(campaign, is_restricted=False)
    files = [
        factories.make_uploaded_file("news.jsonl", DOCUMENTS),
        factories.make_uploaded_file("a.png", PNG),
    ]
    import_documents(collection, files, actor=None)
    run_pending_jobs()
    track = factories.make_track(campaign, pool_depth=7, type_settings={"labels": ["x"]})
    task = factories.make_task(track, quota=3, live_training_scores=True, only_topics=["1", "2"])
    add_run(task, "old-run", {"1": "a", "2": "a"})
    Task.objects.update(deadline=factories.get_time_from_now(-1))
    import_test_judgments(track, QRELS)
    create_qrels_version(track)
    return campaign


@pytest.fixture
def organizer(source):
    return factories.make_user_with_role(source, "organizer")


@pytest.fixture
def client(organizer):
    return factories.create_client(organizer)


def request_copy(client, source_slug="clef-2026", **data):
    data = {"slug": "clef-2027", "title": "CLEF 2027", **data}
    return client.post(f"/api/v1/campaigns/{source_slug}/copy/", data, format="json")


def copy_campaign(client, **data):
    response = request_copy(client, **data)
    assert response.status_code == 201, response.text
    run_pending_jobs()
    return Campaign.objects.get(slug=response.json()["slug"])


def list_stored_files(settings):
    return {path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()}


def export_documents(campaign):
    """Return the contents of the exported documents and media, without import ids in paths."""
    return [
        re.sub(rb"media/[0-9]+/", b"", content if isinstance(content, bytes) else b"".join(content))
        for path, content in takewhile(
            lambda file: file[0].startswith("documents/"), export_test_collection(campaign)
        )
    ]


def delete_confirmed(instance, campaign):
    delete_object(instance, campaign, actor=None, confirmed=plan_deletion(instance).total)


def test_copy_has_settings_but_no_topics_runs_dates_or_new_files(
    source, client, organizer, settings
):
    set_agreement(source, "Old terms", actor=None)
    set_agreement(source, "Terms", actor=None)
    Task.objects.update(type_settings={"max_words": 50}, opens_at=factories.get_time_from_now(-9))
    stored_files = list_stored_files(settings)

    copy = copy_campaign(client)

    track, task = copy.tracks.get(), copy.tasks.get()
    assert (copy.title, copy.guidelines, copy.year) == ("CLEF 2027", "Rules", 2027)
    assert (copy.is_public, copy.doi) == (False, "")
    assert (get_current_agreement(copy).text, get_current_agreement(copy).version) == ("Terms", 1)
    assert (track.pool_depth, track.type_settings) == (7, {"labels": ["x"]})
    assert (task.quota, task.type_settings, task.only_topics) == (3, {"max_words": 50}, [])
    assert task.track == track and list(task.collections.all()) == list(copy.collections.all())
    assert copy.collections.get().size == 2
    for row in (track, task):
        date_fields = [field for field in row._meta.fields if isinstance(field, models.DateField)]
        assert date_fields and not any(getattr(row, field.name) for field in date_fields)
    assert not (track.topics.exists() or track.qrels_versions.exists() or copy.teams.exists())
    assert list(copy.roles.values_list("user", "kind")) == [(organizer.pk, "organizer")]
    assert list_stored_files(settings) == stored_files
    assert source.events.first().action == "campaign.copied"


@pytest.mark.parametrize("slug", ["clef-2026", "not a slug", ""])
def test_invalid_slug_stores_nothing(client, slug):
    response = request_copy(client, slug=slug, **TRAINING_OPTIONS)
    assert response.status_code == 400 and "slug" in response.json()
    assert (Campaign.objects.count(), Track.objects.count()) == (1, 1)


def test_id_list_keeps_its_overlap_with_the_documents(source, client):
    id_list = factories.make_uploaded_file("ids.txt", "a\nb\nc\n")
    import_documents(source.collections.get(), id_list, actor=None)
    run_pending_jobs()
    collection = copy_campaign(client).collections.get()
    assert collection.size == 3
    collection.batches.first().delete()
    assert collection.batches.get().count_listed_documents().total() == 3


@pytest.mark.parametrize("target", ["campaign", "collection", "import"])
@pytest.mark.parametrize(
    "slugs", list(permutations(["clef-2026", "clef-2027"])), ids=["old", "new"]
)
def test_deletion_keeps_the_other_editions_documents(
    source, client, settings, django_capture_on_commit_callbacks, target, slugs
):
    expected_documents = export_documents(source)
    assert b"Apples" in expected_documents[0] and PNG in expected_documents
    copy_campaign(client, **TRAINING_OPTIONS)
    deleted_campaign, remaining_campaign = (Campaign.objects.get(slug=slug) for slug in slugs)
    collection = deleted_campaign.collections.get()
    if target == "collection":
        deleted_campaign.tasks.all().delete()
    instance = {
        "campaign": deleted_campaign,
        "collection": collection,
        "import": collection.batches.get(),
    }[target]

    assert "Another edition shares" in " ".join(plan_deletion(instance).effects)
    with django_capture_on_commit_callbacks(execute=True):
        delete_confirmed(instance, deleted_campaign)
    for path in list_stored_files(settings):
        os.utime(path, (0, 0))
    delete_orphaned_files()

    assert export_documents(remaining_campaign) == expected_documents
    assert all(map(default_storage.exists, get_referenced_files()))
    with django_capture_on_commit_callbacks(execute=True):
        for campaign in Campaign.objects.all():
            delete_confirmed(campaign, campaign)
    assert not list_stored_files(settings)


@pytest.mark.django_db(transaction=True)
def test_backup_stores_shared_files_once_and_restores_both(source, client, tmp_path):
    expected_documents = export_documents(source)
    copy_campaign(client)
    manifest = create_backup(tmp_path / "site.zip")
    assert len(manifest.files) == len(set(manifest.files))
    for name in get_referenced_files():
        default_storage.delete(name)
    call_command("flush", interactive=False)

    restore_backup(tmp_path / "site.zip")

    copy = Campaign.objects.get(slug="clef-2027")
    assert copy.previous_edition == source
    delete_confirmed(source, source)
    assert export_documents(copy) == expected_documents


def test_unreleased_training_data_needs_confirmation(source, client):
    Track.objects.update(topics_release_at=None)
    response = request_copy(client, with_training_data=True)
    text = " ".join(response.json()["confirm_unreleased"])
    assert "test topics of “adhoc” are not released" in text
    assert "test qrels of “adhoc”, version 1, are not released" in text
    assert Campaign.objects.count() == 1
    assert (
        "version 1, are not released"
        in client.get(reverse("campaign-copy", args=[source.slug])).text
    )


def test_only_the_released_version_needs_no_confirmation(source, client):
    task = source.tasks.get()
    release_tasks(task, with_qrels=False)
    assert request_copy(client, with_training_data=True).status_code == 400
    release_tasks(task, with_qrels=True)
    assert request_copy(client, with_training_data=True).status_code == 201
    create_qrels_version(task.track)
    assert "version 2" in request_copy(client, slug="other", with_training_data=True).text


def test_topics_and_qrels_become_the_training_split(
    source, client, django_capture_on_commit_callbacks
):
    topic = Topic.objects.get(identifier="1")
    topic.texts.create(language="de", title="Thema", state="draft")
    AnswerKey.objects.create(topic=topic, language="en", answers=["42"])
    (image,) = add_images(topic, [factories.make_uploaded_file("a.png", PNG)], actor=None)
    factories.make_topic(topic.track, "3", state="rejected")

    track = copy_campaign(client, **TRAINING_OPTIONS).tracks.get()

    assert list(track.topics.values_list("identifier", "split")) == [
        ("1", "training"),
        ("2", "training"),
    ]
    assert not track.topics.released().exists()
    assert find_next_track_step([track])[1].label == "Add topics"
    copied_topic = track.topics.first()
    assert (copied_topic.get_text("de").state, copied_topic.keys.get().answers) == ("draft", ["42"])
    version = QrelsVersion.objects.get_latest_frozen(track, "training")
    assert read_version_grades(version) == EXPECTED_GRADES and not version.model_sources
    with django_capture_on_commit_callbacks(execute=True):
        remove_image(image, actor=None)
    with open_file(TopicImage.objects.get().file) as file:
        assert file.read() == PNG


def test_model_labels_stay_marked(source, client):
    source_track = source.tracks.get()
    import_test_judgments(source_track, "2 0 a 1\n1 0 a 0\n", name="llm-7b", kind="model")
    create_qrels_version(source_track, sources=["outside", "llm-7b"])

    version = copy_campaign(client, **TRAINING_OPTIONS).tracks.get().qrels_versions.get()

    assert read_version_grades(version) == EXPECTED_GRADES | {("2", "a"): 1}
    assert version.model_sources == ["llm-7b (clef-2026, qrels version 2)"]


def test_recreated_topic_gets_no_judgments_of_the_deleted_one(source, client):
    Task.objects.update(only_topics=[])
    delete_confirmed(Topic.objects.get(identifier="1"), source)
    factories.make_topic(source.tracks.get(), "1", "Another need")
    version = copy_campaign(client, **TRAINING_OPTIONS).tracks.get().qrels_versions.get()
    assert read_version_grades(version) == {("2", "b"): 1}


@pytest.mark.parametrize("edition_count", [1, 2])
def test_training_scores_stay_under_the_earlier_editions_embargo(source, client, edition_count):
    copy = source
    for number in range(edition_count):
        copy = copy_campaign(
            client, source_slug=copy.slug, slug=f"next-{number}", **TRAINING_OPTIONS
        )
    copy.tracks.update(training_release_at=factories.get_time_from_now(-1))
    team = factories.make_team(copy)
    member = factories.make_member(team)
    add_run(copy.tasks.get(), "probe", {"1": "a", "2": "b"}, team)

    with pytest.raises(ScoresWithheld, match="earlier edition"):
        get_leaderboard(copy.tasks.get(), member, "training")
    release_tasks(source.tasks.get())
    (row,) = get_leaderboard(copy.tasks.get(), member, "training").rows
    assert row.means["AP"] == 1


@pytest.mark.parametrize("deleted_model", [Campaign, Track])
def test_embargo_is_inherited_after_an_intermediate_edition_is_deleted(
    source, client, deleted_model
):
    middle = copy_campaign(client, **TRAINING_OPTIONS)
    latest = copy_campaign(client, source_slug=middle.slug, slug="latest", **TRAINING_OPTIONS)
    latest.tracks.update(training_release_at=factories.get_time_from_now(-1))
    team = factories.make_team(latest)
    add_run(latest.tasks.get(), "probe", {"1": "a", "2": "b"}, team)

    delete_confirmed(middle if deleted_model is Campaign else middle.tracks.get(), middle)

    with pytest.raises(ScoresWithheld, match="earlier edition"):
        get_leaderboard(latest.tasks.get(), factories.make_member(team), "training")


@pytest.mark.parametrize("has_live_scores", [True, False])
def test_changes_that_withhold_a_later_editions_scores_say_so(source, client, has_live_scores):
    release = release_tasks(source.tasks.get())
    middle = copy_campaign(client, **TRAINING_OPTIONS)
    latest = copy_campaign(client, source_slug=middle.slug, slug="latest", **TRAINING_OPTIONS)
    middle.tasks.update(live_training_scores=False)
    latest.tasks.update(live_training_scores=has_live_scores, title="Secret title")
    phrase = "the training scores and qrels of a later edition"

    description = " ".join(describe_retraction(release))
    assert (phrase in description) == has_live_scores
    assert "Secret title" not in description

    retract_release(release, actor=None)
    assert (phrase in client.get(release.task.get_absolute_url()).text) == has_live_scores


def test_new_task_needs_confirmation_to_withhold_a_later_editions_scores(source, client):
    release_tasks(source.tasks.get())
    copy_campaign(client, **TRAINING_OPTIONS)
    task = source.tasks.get()
    data = {"slug": "extra", "title": "Extra", "track": task.track.slug}
    data |= {"topic_languages": task.topic_languages, "collections": [task.collections.get().slug]}

    response = client.post("/api/v1/campaigns/clef-2026/tasks/", data, format="json")

    assert response.status_code == 400
    assert "a later edition" in response.text


def test_team_finds_the_training_qrels_and_scores(source, client):
    def get_qrels_step():
        steps = chain.from_iterable(build_track_phases(task.track).values())
        return next(step for step in steps if step.label == "Release the training qrels")

    def find_links(text):
        page = html.fromstring(member_client.get(task.get_absolute_url()).text)
        return page.xpath("//a[text() = $text]/@href", text=text)

    release_tasks(source.tasks.get())
    copy = copy_campaign(client, **TRAINING_OPTIONS)
    copy.tracks.update(training_release_at=factories.get_time_from_now(-1))
    task, team = copy.tasks.get(), factories.make_team(copy)
    member_client = factories.create_client(factories.make_member(team))
    assert not get_qrels_step().is_done
    form = client.get(get_qrels_step().url).context["form"]
    assert (form["split"].value(), form["with_qrels"].value()) == ("training", True)
    assert not find_links("Download its qrels")

    release_tasks(task, split="training", audience="participants", with_qrels=True)

    assert get_qrels_step().is_done
    (qrels_url,) = find_links("Download its qrels")
    assert member_client.get(qrels_url).getvalue().decode() == QRELS
    assert not find_links("See the scores on the training topics")
    add_run(task, "first", {"1": "a"}, team)
    assert find_links("See the scores on the training topics") == ["?split=training"]


def test_people_are_invited_to_their_former_roles(source, client):
    def add_role(name, kind, **fields):
        factories.make_user_with_role(source, kind, factories.make_user(name), **fields)

    add_role("ann", "member", team=factories.make_team(source, "Owls", affiliation="Uni"))
    add_role("bob", "member", team=factories.make_team(source, "Crows", state="declined"))
    add_role("cem", "coordinator", track=source.tracks.get())
    add_role("dan", "assessor", languages=["de"])
    add_role("llm", "assessor", is_model=True)
    add_role("eva", "translator", languages=["es"])

    body = request_copy(client, invite=["organizer", "member", "coordinator", "assessor"]).json()

    copy = Campaign.objects.get(slug="clef-2027")
    assert list(copy.invitations.values_list("email", "team__name", "track", "languages")) == [
        ("ann@example.org", "Owls", None, []),
        ("cem@example.org", None, copy.tracks.get().pk, []),
        ("dan@example.org", None, None, ["de"]),
    ]
    assert copy.roles.count() == 1
    factories.create_client(factories.make_user()).post(body["new_invitations"][0]["link"])
    assert Role.objects.get(campaign=copy, kind="member").team.affiliation == "Uni"


def test_page_takes_over_later_and_only_once(source, client):
    factories.make_user_with_role(source, "assessor")
    page = client.get(reverse("campaign-copy", args=[source.slug]))
    assert page.context["form"].initial == {"slug": "clef-2027", "title": "CLEF-2027"}
    client.post(reverse("campaign-copy", args=[source.slug]), page.context["form"].initial)
    url = reverse("previous-edition", args=["clef-2027"])
    data = {**TRAINING_OPTIONS, "invite": ["assessor"]}

    Track.objects.update(training_release_at=factories.get_time_from_now(-1))
    assert "teams get copied topics at once" in client.get(url).text

    first_page, second_page = client.post(url, data).text, client.post(url, data).text

    assert "2 new training topics, with 3 judgments" in first_page
    assert "has a topic 1 already" in second_page and "Already invited" in second_page
    assert Topic.objects.filter(split="training").count() == 2


def test_taking_over_requires_organizing_both_editions(client):
    new_organizer = factories.make_user_with_role(copy_campaign(client), "organizer")
    url = reverse("api:previous-edition", args=["clef-2027"])
    response = factories.create_client(new_organizer).post(url, TRAINING_OPTIONS, format="json")
    assert response.status_code == 404 and not Topic.objects.filter(split="training").exists()
