"""Word-level diffs, and the audit entries of topic uploads that show them."""

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from campaign.common.text_diff import diff_words
from campaign.topics.imports import import_topics
from tests.support import factories

TEXTS = st.text(st.sampled_from("ab \n猫犬กั<"), max_size=30) | st.text(max_size=10)


@given(TEXTS, TEXTS)
def test_segments_spell_both_texts(old, new):
    segments = diff_words(old, new)
    assert "".join(text for kind, text in segments if kind != "inserted") == old
    assert "".join(text for kind, text in segments if kind != "deleted") == new


@pytest.mark.parametrize(
    ("old", "new", "expected_changes"),
    [
        ("a red big cat sat", "a small blue cat ran", ["red big", "small blue", "sat", "ran"]),
        ("谁赢了比赛", "谁输了比赛", ["赢", "输"]),
        ("x " * 5000 + "old", "x " * 5000 + "new", ["old", "new"]),
    ],
    ids=["phrases", "chinese", "long"],
)
def test_only_changed_words_are_marked(old, new, expected_changes):
    changes = [text.strip() for kind, text in diff_words(old, new) if kind != "equal"]
    assert changes == expected_changes


@pytest.mark.django_db
def test_audit_entry_of_an_upload_is_a_diff():
    track = factories.make_track(factories.make_campaign(), topics=map(str, range(1, 8)))
    track.topics.first().texts.create(language="de", title="Thema 1")
    rows = "".join(f"{number}\t<b>Query {number}\t\n" for number in range(1, 8))
    file = factories.make_uploaded_file("v2.tsv", f"id\ttitle\tsource\n{rows}8\tNew\tweb\n")
    import_topics(track, file, language="en", actor=None)
    client = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))

    log_page = client.get(reverse("audit-log", args=["clef"])).text
    event_url = reverse("audit-event", args=["clef", track.campaign.events.get().pk])

    assert "<del>Topic</del><ins>&lt;b&gt;Query</ins> 1" in log_page
    assert "Translations that became stale" in log_page and "8 (en)" in log_page
    assert log_page.count("<del>Topic") == 5 and event_url in log_page
    assert client.get(event_url).text.count("<del>Topic") == 7


@pytest.mark.django_db
def test_long_list_of_ids_is_complete_on_the_events_page():
    track = factories.make_track(factories.make_campaign(), topics=())
    rows = "".join(f"Q{number}\tText\n" for number in range(1, 31))
    file = factories.make_uploaded_file("topics.tsv", f"id\ttitle\n{rows}")
    import_topics(track, file, language="en", actor=None)
    client = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))

    log_page = client.get(reverse("audit-log", args=["clef"])).text
    event_url = reverse("audit-event", args=["clef", track.campaign.events.get().pk])

    assert "Q20, …" in log_page and event_url in log_page
    assert "Q29, Q30" in client.get(event_url).text
