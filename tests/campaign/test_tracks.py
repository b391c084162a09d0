"""Campaigns, tracks and tasks, through their forms and through the API."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from campaign.models import AuditEvent, Task, Track
from campaign.views.fields import GradeScaleField, StringListField, ZonedDateTimeField
from tests.support import factories
from tests.support.judgments import (
    GRADE_SCALE,
    get_or_create_pool_item,
    import_test_judgments,
    make_judgment,
)
from tests.support.submissions import (
    make_submission_fixture,
    submit_and_validate,
    update_instance,
    upload_run,
)

pytestmark = pytest.mark.django_db


@pytest.fixture
def task():
    return factories.make_task(
        factories.make_track(factories.make_campaign(time_zone="Europe/Rome"))
    )


@pytest.fixture
def organizer(task):
    return factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))


def save_settings(client, task, **changes):
    """Submit the task settings form with its initial values, overridden by `changes`."""
    url = "/c/clef/tasks/mono/settings/"
    form = client.get(url).context["form"]
    data = {field.name: field.value() for field in form if field.value() not in (None, False)}
    for name in ("opens_at", "deadline"):
        widget_values = form.fields[name].widget.decompress(data.pop(name, None))
        data[f"{name}_0"], data[f"{name}_1"] = widget_values
    response = client.post(url, data | changes)
    task.refresh_from_db()
    return response


def test_a_deadline_anywhere_on_earth_is_twelve_hours_behind_utc(organizer, task):
    save_settings(organizer, task, deadline_0="2027-05-01T23:59", deadline_1="AoE")
    assert task.deadline == datetime(2027, 5, 2, 11, 59, tzinfo=UTC)
    assert "1 May 2027, 23:59 AoE" in organizer.get("/c/clef/").text
    event = AuditEvent.objects.get(action="task.changed")
    assert event.details == {
        "deadline": [None, "2027-05-02T11:59:00Z"],
        "deadline_zone": ["", "AoE"],
    }


@given(
    timestamp=st.datetimes(datetime(2000, 1, 1), datetime(2037, 1, 1), timezones=st.just(UTC))
    | st.datetimes(datetime(2027, 10, 30, 22), datetime(2027, 10, 31, 3), timezones=st.just(UTC)),
    zone=st.sampled_from(["UTC", "AoE", "Europe/Rome", "Asia/Kathmandu", "Australia/Lord_Howe"]),
)
def test_datetime_field_round_trips(timestamp, zone):
    field = ZonedDateTimeField(zone, timestamp)
    assert field.clean(field.widget.decompress(timestamp)) == timestamp


def test_saving_a_form_unchanged_changes_nothing(organizer, task):
    ambiguous_time = datetime(
        2027, 10, 31, 2, 30, 1, 5, ZoneInfo("Europe/Rome"), fold=1
    ).astimezone(UTC)
    Task.objects.update(deadline=ambiguous_time)
    assert save_settings(organizer, task).status_code == 302
    assert task.deadline == ambiguous_time and not AuditEvent.objects.exists()


@pytest.mark.parametrize("wall_time", ["2027-03-28T02:30", "2027-10-31T02:30"])
def test_nonexistent_or_ambiguous_local_time_is_rejected(wall_time):
    with pytest.raises(ValidationError, match="clocks change"):
        ZonedDateTimeField("UTC").clean([wall_time, "Europe/Rome"])


def test_api_rejects_deadline_without_offset(organizer, task):
    url = "/api/v1/campaigns/clef/tasks/mono/"
    assert "offset" in organizer.patch(url, {"deadline": "2027-05-01T23:59"}, "json").text
    response = organizer.patch(url, {"deadline": "2027-05-01T23:59-12:00"}, "json").json()
    assert response["deadline"] == "2027-05-02T11:59:00Z"


@pytest.mark.parametrize(
    ("field", "form_value", "api_value", "reason"),
    [
        ("measures", "MPA", ["MPA"], "no such measure"),
        ("topic_languages", "Elvish", ["Elvish"], "Elvish"),
        ("relevance_level", "2", 2, "that high"),
        ("only_topics", "1 9", ["1", "9"], "no topic 9"),
    ],
)
def test_form_and_api_return_same_errors(organizer, task, field, form_value, api_value, reason):
    form = save_settings(organizer, task, **{field: form_value}).context["form"]
    response = organizer.patch("/api/v1/campaigns/clef/tasks/mono/", {field: api_value}, "json")
    assert reason in form.errors[field][0]
    assert response.status_code == 400 and response.json()[field] == list(form.errors[field])


def test_languages_and_measures_are_normalized(organizer, task):
    save_settings(organizer, task, topic_languages="English, DE;fra", measures="AP, P.5,10")
    assert (task.topic_languages, task.measures) == (["en", "de", "fr"], ["AP", "P_5", "P_10"])


def test_a_comma_between_measures_separates_them_even_after_a_digit():
    form_value = "P@10,nDCG@10, P(rel=2, judged_only=True)@5"
    assert StringListField().clean(form_value) == [
        "P@10",
        "nDCG@10",
        "P(rel=2, judged_only=True)@5",
    ]


def test_a_grade_scale_is_read_line_by_line():
    assert GradeScaleField().clean("0 No\r\n\r\n1 = Some\n2: Yes") == {
        "0": "No",
        "1": "Some",
        "2": "Yes",
    }
    with pytest.raises(ValidationError, match="1 Again"):
        GradeScaleField().clean("1 Once\n1 Again")


def test_a_coordinator_cannot_put_a_task_in_another_track(task):
    other = factories.make_track(task.campaign, "other")
    coordinator = factories.create_client(
        factories.make_user_with_role(task.campaign, "coordinator", track=other)
    )
    task_body = {"slug": "x", "title": "X", "topic_languages": ["en"], "collections": ["news"]}
    url = "/api/v1/campaigns/clef/tasks/"
    assert coordinator.post(url, task_body | {"track": "adhoc"}, "json").status_code == 400
    assert coordinator.post(url, task_body | {"track": "other"}, "json").status_code == 201


def test_a_private_campaign_is_not_found_by_outsiders(task):
    for client in (factories.create_client(None), factories.create_client(factories.make_user())):
        for url in ("/c/clef/", "/c/clef/tasks/mono/", "/api/v1/campaigns/clef/tasks/"):
            assert client.get(url).status_code == 404
        assert "CLEF" not in client.get("/").text


def test_guidelines_are_markdown_and_never_html(organizer, task):
    task.campaign.guidelines = "**Bold** <script>x()</script> [a](javascript:x())"
    task.campaign.save()
    text = organizer.get("/c/clef/").text
    assert "<strong>Bold</strong> &lt;script&gt;" in text and 'href="javascript' not in text


def test_track_deletion_requires_confirmation_count(organizer, task):
    url = "/api/v1/campaigns/clef/tracks/adhoc/"
    assert "topics: 2" in organizer.delete(url).text
    assert organizer.delete(url + "?confirm=1").status_code == 400
    assert (
        organizer.post("/c/clef/tracks/adhoc/settings/delete/", {"confirm": 1}).status_code == 200
    )
    assert Track.objects.exists()
    assert organizer.delete(url + "?confirm=2").status_code == 204
    assert not Track.objects.exists()
    assert AuditEvent.objects.get(action="track.deleted").details == {"topics": 2, "tasks": 1}


@pytest.mark.parametrize("by_import", [False, True])
def test_grade_in_use_cannot_be_removed_from_scale(organizer, task, by_import):
    update_instance(task.track, grades=GRADE_SCALE)
    if by_import:
        import_test_judgments(task.track, "1 0 a 2\n")
    else:
        make_judgment(get_or_create_pool_item(task.track, "1", "a"), 2)
    url = "/api/v1/campaigns/clef/tracks/adhoc/"
    response = organizer.patch(url, {"grades": {"0": "No", "1": "Yes"}}, "json")
    assert "the grade 2" in response.json()["grades"][0]
    assert organizer.patch(url, {"grades": {"0": "No", "2": "Yes"}}, "json").status_code == 200


def test_scale_must_include_grade_at_each_relevance_level(organizer, task):
    update_instance(task.track, grades=GRADE_SCALE)
    update_instance(task, relevance_level=2)
    binary = {"grades": {"0": "No", "1": "Yes"}}
    response = organizer.patch("/api/v1/campaigns/clef/tracks/adhoc/", binary, "json")
    assert "relevance level" in response.json()["grades"][0]


def test_depth_cannot_be_less_than_depth_of_accepted_runs():
    site = make_submission_fixture()
    submit_and_validate(site)  # lists two documents for topic 1
    organizer = factories.create_client(site.organizer)
    assert "scored on them all" in save_settings(organizer, site.task, depth=1).text
    assert site.task.depth == 1000
    save_settings(organizer, site.task, depth=2)
    assert site.task.depth == 2


def test_stale_form_does_not_revert_deadline(organizer, task):
    stale_snapshot = organizer.get("/c/clef/tasks/mono/settings/").context["form"]["shown"].value()
    save_settings(organizer, task, deadline_0="2027-05-01T12:00", deadline_1="UTC")
    response = save_settings(organizer, task, shown=stale_snapshot, deadline_0="", title="Renamed")
    assert list(response.context["form"].errors) == ["deadline"]
    assert task.deadline == datetime(2027, 5, 1, 12, tzinfo=UTC)
    save_settings(organizer, task, shown=response.context["form"]["shown"].value(), deadline_0="")
    assert task.deadline is None


@pytest.mark.parametrize("deadline", ["9999-12-31T23:59:00Z", "0001-01-01T00:00:00Z"])
def test_deadline_with_out_of_range_year_is_rejected(organizer, deadline):
    response = organizer.patch("/api/v1/campaigns/clef/tasks/mono/", {"deadline": deadline}, "json")
    assert "Give a year" in response.json()["deadline"][0]


def test_job_link_follows_slug_changes():
    site = make_submission_fixture()
    submission = upload_run(site)
    organizer = factories.create_client(site.organizer)
    organizer.patch("/api/v1/campaigns/clef/tasks/mono/", {"slug": "de"})
    organizer.patch("/api/v1/campaigns/clef/", {"slug": "lab"})
    assert site.campaign.jobs.get().link == f"/c/lab/tasks/de/runs/uploads/{submission.pk}/"
