"""The translator role, and confirming stale translations."""

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from campaign.models import Role, Topic, TopicText
from campaign.teams.agreements import set_agreement
from campaign.teams.membership import end_role, get_registration_refusal, grant_role
from campaign.topics.imports import import_topics
from campaign.topics.translations import list_translation_progress
from campaign.topics.workflow import save_topic_text
from tests.support import factories

pytestmark = pytest.mark.django_db

GERMAN = "id\ttitle\n1\tKatzen\n2\tHunde\n"


@pytest.fixture
def track():
    """A track with unreleased topics: 1 and 2 for testing, 3 for training, and a proposal."""
    track = factories.make_track(factories.make_campaign(), topics=(), topics_release_at=None)
    factories.make_topic(track, "1", "Black cats")
    factories.make_topic(track, "2", "Dogs")
    factories.make_topic(track, "3", "Birds", split="training")
    factories.make_topic(track, "4", "Proposed fish", state="proposed")
    return track


@pytest.fixture
def organizer(track):
    return factories.make_user_with_role(track.campaign, "organizer")


@pytest.fixture
def translator(track):
    return factories.make_user_with_role(track.campaign, "translator", languages=["de", "en"])


@pytest.fixture
def client(translator):
    return factories.create_client(translator)


def build_url(name, track, language="de"):
    return reverse(name, args=[*track.url_args, language])


def get_text(identifier, language="de"):
    return TopicText.objects.get(topic__identifier=identifier, language=language)


def get_states():
    return dict(TopicText.objects.filter(language="de").values_list("topic__identifier", "state"))


def reword_original(identifier, title):
    text = get_text(identifier, "en")
    save_topic_text(text.topic, "en", {"title": title}, version=text.version, actor=None)


def upload_translations(client, track, content, name="de.tsv", **options):
    data = {"file": factories.make_uploaded_file(name, content), **options}
    return client.post(build_url("api:translations-import", track), data, format="multipart")


@pytest.fixture
def stale_texts(client, track):
    assert upload_translations(client, track, GERMAN).status_code == 200
    reword_original("1", "Grey cats")
    reword_original("2", "Dogs!")
    assert get_states() == {"1": "stale", "2": "stale"}


def test_invited_translator_finds_the_work_on_the_home_page(track, organizer):
    url = reverse("api:invitation-list", args=[track.campaign.slug])
    invitation = {"email": "t@example.org", "kind": "translator"}
    organizer_client = factories.create_client(organizer)
    assert "at least one language" in organizer_client.post(url, invitation).json()["languages"][0]
    link = organizer_client.post(url, invitation | {"languages": ["German"]}).json()["link"]

    client = factories.create_client(factories.make_user())
    home_page = client.post(link, follow=True).text

    assert Role.objects.get(kind="translator").languages == ["de"]
    assert f"{build_url('track-translations', track)}?state=missing" in home_page


def test_roster_requires_the_languages_of_a_translator(track, organizer):
    url, client = reverse("api:roster", args=["clef"]), factories.create_client(organizer)

    def upload_roster(languages):
        content = f"email,role,languages\nt@example.org,Translator,{languages}\n"
        file = factories.make_uploaded_file("people.csv", content)
        return client.post(url, {"file": file}, format="multipart")

    assert "translator without languages" in upload_roster("").text
    assert upload_roster("de es").status_code == 200
    assert track.campaign.invitations.get().languages == ["de", "es"]


def test_progress_counts_accepted_topics_in_other_languages(track, translator, stale_texts):
    factories.make_track(track.campaign, "batches", kind="classification")
    (entry,) = list_translation_progress(track.campaign, translator)
    assert (entry.language, entry.missing, entry.draft, entry.stale, entry.final) == (
        "de",
        1,
        0,
        2,
        0,
    )


@pytest.mark.parametrize(
    ("identifier", "language", "is_allowed"),
    [
        ("1", "de", True),
        ("3", "German", True),
        ("1", "fr", False),
        ("1", "en", False),
        ("4", "de", False),
    ],
)
def test_translator_writes_only_translations_in_own_languages(
    client, track, identifier, language, is_allowed
):
    topic = track.topics.get(identifier=identifier)
    page = client.get(reverse("topic-text", args=topic.url_args), {"language": language})
    data = {"title": "Neu", "version": int(language == "en"), "original_version": 1}
    response = client.put(reverse("api:topic-text", args=[*topic.url_args, language]), data)
    assert page.status_code == response.status_code == (200 if is_allowed else 404)
    assert TopicText.objects.filter(title="Neu").exists() == is_allowed


@pytest.mark.parametrize("language", ["fr", "not-a-language!"])
def test_other_languages_are_not_found(client, track, language):
    for name in ("track-translations", "translations-download"):
        assert client.get(build_url(name, track, language)).status_code == 404
        assert client.get(build_url(f"api:{name}", track, language)).status_code == 404


def test_editor_opens_the_next_unfinished_topic(client, track):
    upload_translations(client, track, "id\ttitle\n2\tHunde\n")

    def save_translation(identifier):
        url = reverse("topic-text", args=track.topics.get(identifier=identifier).url_args)
        data = {"title": "Text", "version": 0, "original_version": 1}
        return client.post(f"{url}?language=de", data)["Location"]

    assert save_translation("1").startswith(track.topics.get(identifier="3").get_absolute_url())
    assert save_translation("3") == build_url("track-translations", track)


def test_stale_list_shows_all_changes_since_the_translation(client, track, stale_texts):
    reword_original("1", "Grey kittens")
    page = client.get(build_url("track-translations", track), {"state": "stale"}).text
    assert "<del>Black cats</del><ins>Grey kittens</ins>" in page


def test_bulk_confirmation_keeps_wording_and_revision(client, track, stale_texts):
    topic = track.topics.get(identifier="1")
    client.post(build_url("translations-confirm", track), {"selected": [f"{topic.pk}:2"]})

    assert get_states() == {"1": "final", "2": "stale"}
    assert (get_text("1").title, get_text("1").original_version) == ("Katzen", 2)
    assert Topic.objects.get(pk=topic.pk).revision == topic.revision
    event = track.campaign.events.first()
    assert event.details == {"language": "de", "topics": ["1"]}
    response = client.post(build_url("api:translations-confirm", track), {}, format="json")
    assert response.json() == {"confirmed": ["2"]}


def test_confirmation_is_refused_if_an_original_changed_again(client, track, stale_texts):
    rows = client.get(build_url("api:track-translations", track), {"state": "stale"}).json()
    topics = [
        {"id": row["id"], "original_version": row["original"]["version"]} for row in rows["results"]
    ]
    reword_original("2", "Wolves")

    url = build_url("api:translations-confirm", track)
    response = client.post(url, {"topics": topics}, format="json")

    assert response.status_code == 400 and "topic 2 has changed again" in response.text
    assert client.post(url, {"topics": []}, format="json").json() == {"confirmed": []}
    assert get_states() == {"1": "stale", "2": "stale"}


def test_uploading_the_download_again_confirms(client, track, stale_texts):
    content = client.get(build_url("translations-download", track)).content
    revisions = list(track.topics.values_list("revision"))

    assert upload_translations(client, track, content, dry_run=True).json()["confirmed_texts"] == 2
    assert get_states() == {"1": "stale", "2": "stale"}
    result = upload_translations(client, track, content).json()

    assert (result["confirmed_texts"], result["changed_texts"]) == (2, 0)
    assert get_states() == {"1": "final", "2": "final"}
    assert list(track.topics.values_list("revision")) == revisions


def test_organizers_upload_confirms_unless_it_changes_the_original(track, organizer, stale_texts):
    def upload_topics(content, actor, **options):
        file = factories.make_uploaded_file("topics.tsv", content)
        return import_topics(track, file, actor=actor, **options)

    upload_topics(GERMAN, None, language="de")
    assert get_states() == {"1": "stale", "2": "stale"}

    content = "id\ttitle_en\ttitle_de\n1\tLions\tKatzen\n2\tDogs!\tHunde\n"
    token = upload_topics(content, organizer, dry_run=True).change_set.compute_token()
    upload_topics(content, organizer, confirm=token)
    assert get_states() == {"1": "stale", "2": "final"}


@pytest.mark.parametrize("identifier", ["4", "99"])
def test_upload_cannot_add_or_reveal_a_topic(client, track, identifier):
    response = upload_translations(client, track, f"{GERMAN}{identifier}\tNeu\n")
    assert f"there is no topic {identifier} to translate" in response.text
    assert not get_states() and track.topics.count() == 4


def test_upload_changes_only_its_language_in_both_splits(client, track):
    content = "id\ttitle_en\ttitle_de\ttitle_fr\n1\tX\tKatzen\tChats\n3\tY\tVögel\tOiseaux\n"
    assert upload_translations(client, track, content).status_code == 200
    assert get_states() == {"1": "final", "3": "final"}
    assert get_text("1", "en").title == "Black cats"
    assert not TopicText.objects.filter(language="fr").exists()


def test_unedited_originals_are_not_taken_for_translations(client, track):
    content = client.get(build_url("translations-download", track), {"originals": "true"}).content
    assert b"Black cats" in content and b"Proposed fish" not in content
    assert upload_translations(client, track, content).status_code == 400
    without_language = content.replace(b"\tlanguage", b"").replace(b"\ten\n", b"\n")
    assert "same as its original" in upload_translations(client, track, without_language).text
    assert not get_states()


def test_column_of_notes_does_not_reach_teams(client, track):
    TopicText.objects.update(extra={"context": "Pets"})
    content = "id\ttitle\tcontext\tremark\n1\tKatzen\tHaustiere\tunsure\n"
    assert "not for translation: remark" in upload_translations(client, track, content).text
    assert get_text("1").extra == {"context": "Haustiere"}


def test_downloads_require_the_agreement(client, track):
    set_agreement(track.campaign, "Terms", actor=None)
    page = client.get(build_url("translations-download", track), {"originals": "true"})
    assert page["Location"].startswith(reverse("agreement", args=["clef"]))
    assert client.get(build_url("api:translations-download", track)).status_code == 403


def test_translator_neither_reads_nor_replaces_the_answer_of_a_turn(client, track):
    topic = factories.make_topic(track, "31_2")
    topic.texts.update(extra={"response": "hidden"})
    topic.texts.create(language="de", title="Frage", extra={"response": "hidden"})
    url = reverse("api:topic-text", args=[*topic.url_args, "de"])
    data = {"title": "Neu", "version": 1, "original_version": 1}
    responses = [
        upload_translations(client, track, "id\ttitle\tresponse\n31_2\tNeu\tx\n"),
        client.put(url, data | {"extra": {"response": "x"}}, format="json"),
        client.put(url, data, format="json"),
        client.get(build_url("api:track-translations", track)),
        client.get(build_url("translations-download", track)),
        client.get(reverse("topic-text", args=topic.url_args), {"language": "de"}),
    ]
    assert [response.status_code for response in responses] == [400, 400, 200, 200, 200, 200]
    assert not any("hidden" in response.text.replace('type="hidden"', "") for response in responses)
    assert get_text("31_2").extra == {"response": "hidden"}


def test_translator_cannot_be_on_a_team(track, translator):
    campaign = track.campaign
    team = factories.make_team(campaign)
    with pytest.raises(ValidationError, match="both a translator and a team member"):
        grant_role(campaign, translator, "member", team=team, actor=None)
    end_role(translator.roles.get(), actor=None)
    campaign.registration = "open"
    assert "or did so earlier" in get_registration_refusal(campaign, translator)
