"""Importing, developing, releasing and downloading topics."""

import json
import threading
from xml.etree import ElementTree

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from campaign.models import AuditEvent, Topic, TopicText, Track
from campaign.teams.agreements import accept_agreement, set_agreement
from campaign.topics.imports import import_topics
from campaign.topics.workflow import EditConflict, propose_topic, review_topic, save_topic_text
from cranfield.diagnostics import InputError
from tests.support import factories
from tests.support.media import PNG, read_zip_response
from tests.support.requirements import require_shared_path


@pytest.fixture
def track(db):
    return factories.make_track(factories.make_campaign(), topics=())


@pytest.fixture
def manager(track):
    return factories.create_client(
        factories.make_user_with_role(track.campaign, "coordinator", track=track)
    )


@pytest.fixture
def member(track):
    return factories.make_member(factories.make_team(track.campaign))


def import_topic_file(track, content, language="en", **options):
    return import_topics(
        track,
        factories.make_uploaded_file("t.tsv", content),
        language=language,
        **options,
        actor=None,
    )


def get_stored_texts():
    rows = TopicText.objects.values_list("topic__identifier", "language", "title", "state")
    return {(topic, language): (title, state) for topic, language, title, state in rows}


def get_revisions():
    return dict(Topic.objects.values_list("identifier", "revision"))


def save_title(topic, language, title, **options):
    """Save `title` with the current version numbers, so that there is no edit conflict."""
    versions = dict(TopicText.objects.filter(topic=topic).values_list("language", "version"))
    options |= {"version": versions.get(language, 0), "original_version": versions["en"]}
    return save_topic_text(topic, language, {"title": title}, **options, actor=None)


def download_topics(user, track, name="topics-download", **query):
    url = reverse(name, args=track.url_args)
    return factories.create_client(user).get(url, {"language": "en", "format": "jsonl", **query})


def parse_titles(response):
    return [json.loads(line)["title"] for line in response.text.splitlines()]


def test_a_second_language_attaches_to_the_same_ids(track):
    import_topic_file(track, "1\tCats\n2\tDogs\n")
    report = import_topic_file(
        track, "2\tHunde\n3\tVögel\n".encode("cp1252"), "German", encoding="cp1252"
    )
    assert get_stored_texts() == {
        ("1", "en"): ("Cats", "final"),
        ("2", "en"): ("Dogs", "final"),
        ("2", "de"): ("Hunde", "final"),
        ("3", "de"): ("Vögel", "final"),
    }
    assert report.lines()[0].startswith("t.tsv:2: warning: topic 3 is new")


def test_one_file_may_hold_several_languages(track):
    import_topic_file(track, "id\ttitle_fr\ttitle_ar\n1\tChats\tقطط\n", None)
    assert get_stored_texts() == {("1", "fr"): ("Chats", "final"), ("1", "ar"): ("قطط", "final")}
    import_topic_file(track, "id\ttitle_fr\ttitle_ar\n1\tChiens\tكلاب\n", None)
    assert get_stored_texts() == {("1", "fr"): ("Chiens", "final"), ("1", "ar"): ("كلاب", "final")}
    with pytest.raises(ValidationError, match="does not say which language"):
        import_topic_file(track, "2\tCats\n", None)


def test_a_changed_original_in_a_file_marks_translations_stale_and_a_repeat_does_nothing(track):
    import_topic_file(track, "1\tCats\n2\tDogs\n")
    import_topic_file(track, "1\tKatzen\n2\tHunde\n", "de")
    import_topic_file(track, "1\tWild cats\n2\tDogs\n")
    event_count = AuditEvent.objects.count()
    import_topic_file(track, "1\tWild cats\n2\tDogs\n")
    import_topic_file(track, "1\tKatzen\n2\tHunde\n", "de")
    assert (get_stored_texts()["1", "de"], get_stored_texts()["2", "de"]) == (
        ("Katzen", "stale"),
        ("Hunde", "final"),
    )
    assert (get_revisions(), AuditEvent.objects.count()) == ({"1": 2, "2": 1}, event_count)
    import_topic_file(track, "1\tWildkatzen\n", "de")
    assert (get_stored_texts()["1", "de"], get_revisions()["1"]) == (("Wildkatzen", "final"), 3)


@pytest.mark.parametrize(
    ("content", "options", "reason"),
    [
        ("9\tNew\n1\tOther\n", {"split": "training"}, "t.tsv:2: topic 1 is already a test topic"),
        ("9\tNew\n001\tKatzen\n", {"language": "de"}, "t.tsv:2: topic 001 is 1 in this track"),
        ("9\tNew\n2\tOther\n", {}, "t.tsv:2: a proposed topic with other wording has the id 2"),
        ('{"id": 9, "title": "a\\u0000"}', {}, "t.tsv:1: this topic holds a null character"),
    ],
)
def test_conflicting_topic_file_stores_nothing(track, content, options, reason):
    import_topic_file(track, "1\tCats\n")
    propose_topic(track, {"title": "Idea"}, language="en", actor=None)
    before = get_stored_texts()
    with pytest.raises(InputError, match=reason):
        import_topic_file(track, content, **options)
    assert get_stored_texts() == before


def test_the_form_asks_about_leading_zeros_before_storing_ids(track, manager):
    content = require_shared_path("data/forms/topics/topics.adhoc.51-100.txt").read_bytes()
    url, fields = reverse("topics-upload", args=track.url_args), {"language": "en", "split": "test"}
    response = manager.post(
        url, {"file": factories.make_uploaded_file("t.txt", content), "strip_zeros": "", **fields}
    )
    assert "Ids such as 051 have leading zeros" in response.text and not get_revisions()
    manager.post(
        url,
        {"file": factories.make_uploaded_file("t.txt", content), "strip_zeros": "true", **fields},
    )
    assert list(get_revisions()) == [str(number) for number in range(51, 101)]


def test_only_changes_to_final_text_increment_revision(track):
    topic = factories.make_topic(track, "1")
    revision_history = []
    for language, title, is_final in [
        ("de", "Entwurf", False),
        ("de", "Fertig", True),
        ("de", "Fertig", False),
        ("de", "Anders", False),
        ("fr", "Fini", True),
        ("en", "Topic 1", True),
        ("en", "Changed", True),
    ]:
        save_title(topic, language, title, is_final=is_final)
        revision_history.append(get_revisions()["1"])
    assert revision_history == [1, 1, 1, 2, 2, 2, 3]
    assert (get_stored_texts()["1", "de"][1], get_stored_texts()["1", "fr"][1]) == (
        "draft",
        "stale",
    )
    save_title(topic, "fr", "Fini")
    assert (get_stored_texts()["1", "fr"][1], get_revisions()["1"]) == ("final", 3)


def test_saving_a_form_unchanged_is_no_change(track, manager):
    import_topic_file(
        track, json.dumps({"id": "1", "title": "A\nB", "narrative": "C\n\nD", "kind": "x"})
    )
    url = reverse("topic-text", args=Topic.objects.get().url_args)
    form = {"title": "A\r\nB", "narrative": "C\r\n\r\nD", "version": 1, "original_version": 1}
    assert manager.post(url, form).status_code == 302
    assert (get_revisions(), TopicText.objects.get().extra) == ({"1": 1}, {"kind": "x"})


def test_edit_conflict_shows_both_texts_and_allows_resubmission(track, manager):
    topic = factories.make_topic(track, "1")
    url = reverse("topic-text", args=topic.url_args) + "?language=de"
    save_title(topic, "de", "Ihrer")
    response = manager.post(url, {"title": "Meiner", "version": 0, "original_version": 1})
    assert "Ihrer" in response.text and "Meiner" in response.text
    assert get_stored_texts()["1", "de"][0] == "Ihrer"
    manager.post(url, {field.name: field.value() or "" for field in response.context["form"]})
    assert get_stored_texts()["1", "de"][0] == "Meiner"


def test_translation_of_outdated_original_is_rejected(track, manager):
    topic = factories.make_topic(track, "1")
    save_title(topic, "en", "Changed")
    url = reverse("api:topic-text", args=[*topic.url_args, "de"])
    assert (
        manager.put(url, {"title": "Alt", "version": 0, "original_version": 1}).status_code == 400
    )
    assert (
        manager.put(url, {"title": "Neu", "version": 0, "original_version": 2}).status_code == 200
    )


def test_exactly_one_concurrent_save_succeeds(transactional_db):
    topic = factories.make_topic(factories.make_track(factories.make_campaign(), topics=()), "1")
    barrier, saved_titles = threading.Barrier(6), []

    def save(title):
        barrier.wait()
        try:
            save_topic_text(topic, "en", {"title": title}, version=1, actor=None)
            saved_titles.append(title)
        except EditConflict:
            pass
        finally:
            connection.close()

    threads = [threading.Thread(target=save, args=[letter]) for letter in "abcdef"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (saved_titles, get_revisions()) == ([get_stored_texts()["1", "en"][0]], {"1": 2})


def test_an_assessor_proposes_and_a_manager_decides(track, manager, member):
    factories.make_topic(track, "C099")
    author, other = (
        factories.create_client(factories.make_user_with_role(track.campaign, "assessor"))
        for _ in range(2)
    )
    proposal = {"language": "en", "title": "Tides", "identifier": "mine"}
    page = author.post(reverse("topic-propose", args=track.url_args), proposal).url
    topic = Topic.objects.get(identifier="C100")
    assert (author.get(page).status_code, other.get(page).status_code) == (200, 404)
    review = reverse("api:topic-comment-list", args=topic.url_args)
    assert author.post(review, {"decision": "accepted"}).status_code == 400
    translation = reverse("api:topic-text", args=[*topic.url_args, "de"])
    assert author.put(translation, {"title": "x", "version": 0}).status_code == 404
    assert parse_titles(download_topics(member, track)) == ["Topic C099"]
    decision = {"decision": "accepted", "comment": "Good one"}
    manager.post(reverse("topic-review", args=topic.url_args), decision)
    assert parse_titles(download_topics(member, track)) == ["Topic C099", "Tides"]
    assert "Good one" in author.get(page).text and "Good one" not in other.get(page).text
    assert author.get(reverse("topic-text", args=topic.url_args)).status_code == 404


def test_an_author_cannot_download_an_accepted_topic_before_its_release(track):
    Track.objects.update(topics_release_at=None)
    author = factories.make_user_with_role(track.campaign, "assessor")
    topic = propose_topic(track, {"title": "Tides"}, language="en", actor=author)
    review_topic(topic, decision="accepted", actor=None)
    assert download_topics(author, track, "api:topics-download").status_code == 400


def test_a_topics_id_cannot_change(track, manager):
    url = reverse("api:topic-detail", args=factories.make_topic(track, "1").url_args)
    assert manager.patch(url, {"identifier": "2", "split": "test"}).status_code == 400
    assert manager.patch(url, {"split": "training"}).json()["split"] == "training"
    assert list(get_revisions()) == ["1"]


def test_release_now_opens_one_split_only(track, manager, member):
    Track.objects.update(topics_release_at=factories.get_time_from_now(5))
    import_topic_file(track, "1\tTested\n")
    import_topic_file(track, "2\tTrained\n", split="training")
    page = reverse("topics", args=track.url_args)
    assert "Teams cannot see the training topics yet" in manager.get(page).text
    manager.post(reverse("topics-release", args=track.url_args), {"split": "training"})
    assert parse_titles(download_topics(member, track, split="training")) == ["Trained"]
    assert download_topics(member, track, "api:topics-download").status_code == 400
    assert "Teams cannot see the test topics yet" in manager.get(page).text
    assert list(AuditEvent.objects.first().details) == ["training_release_at"]


def test_a_download_has_the_tasks_topics_without_drafts_but_with_stale_texts(track, member):
    import_topic_file(track, "1\tOne\n2\tTwo\n3\tThree\n")
    import_topic_file(track, "1\tEins\n3\tDrei\n", "de")
    save_title(Topic.objects.get(identifier="2"), "de", "Entwurf", is_final=False)
    import_topic_file(track, "1\tOne!\n2\tTwo!\n")
    factories.make_task(track, only_topics=["1", "2"])
    assert parse_titles(download_topics(member, track, language="de")) == ["Eins", "Drei"]
    assert parse_titles(download_topics(member, track, language="de", task="mono")) == ["Eins"]


def test_download_formats_are_well_formed(track, member):
    import_topic_file(track, "7\tR&D\tWhy?\n")
    text = {
        name: download_topics(member, track, format=name).text for name in ("trec", "xml", "tsv")
    }
    assert "<num> Number: 7" in text["trec"] and "<title> R&D" in text["trec"]
    assert ElementTree.fromstring(text["xml"]).findtext("topic/title") == "R&D"
    assert text["tsv"].splitlines()[1].split("\t")[:3] == ["7", "R&D", "Why?"]


def test_topic_access_requires_accepted_agreement(track, member):
    factories.make_topic(track, "1")
    set_agreement(track.campaign, "Research only.", actor=None)
    for name in ("topics", "topics-download"):
        assert "/agreement/?next=" in download_topics(member, track, name)["Location"]
    for name in ("api:topic-list", "api:topics-download"):
        assert download_topics(member, track, name).status_code == 403
    accept_agreement(track.campaign, 1, actor=member)
    assert parse_titles(download_topics(member, track)) == ["Topic 1"]


def test_example_images_are_bundled_and_unsafe_ones_rejected(track, manager, member):
    topic = factories.make_topic(track, "../1")
    url = reverse("api:topic-image-list", args=topic.url_args)
    unsafe = [
        factories.make_uploaded_file("a.png", PNG),
        factories.make_uploaded_file("b.png", "<svg></svg>"),
    ]
    assert manager.post(url, {"images": unsafe}).status_code == 400 and not topic.images.exists()
    manager.post(
        reverse("topic-images", args=topic.url_args),
        {"images": factories.make_uploaded_file("a.png", PNG)},
    )
    files = read_zip_response(download_topics(member, track))
    (path,) = json.loads(files["adhoc-test-en.jsonl"])["example_images"]
    assert files[path] == PNG and ".." not in path
    assert import_topic_file(track, files["adhoc-test-en.jsonl"]).changed_texts == 0


def test_api_import_returns_counts_and_warnings(track, manager):
    upload = {"file": factories.make_uploaded_file("t.tsv", "01\tCats\n"), "language": "en"}
    body = manager.post(reverse("api:topic-import", args=track.url_args), upload).json()
    assert (body["new_topics"], body["new_texts"], list(get_revisions())) == (1, 1, ["01"])
    assert "topic 01 will not match 1" in body["warnings"][0]


@pytest.mark.parametrize("name", ["topics", "api:topic-list"])
def test_the_list_of_topics_takes_a_constant_number_of_queries(track, manager, name):
    counts = []
    for size in (2, 12):
        for language in ("en", "ar"):
            import_topic_file(
                track, "".join(f"{number}\tText\n" for number in range(size)), language
            )
        with CaptureQueriesContext(connection) as queries:
            assert manager.get(reverse(name, args=track.url_args)).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]
