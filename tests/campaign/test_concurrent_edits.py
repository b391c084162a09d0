"""Two requests that load a row before either saves it."""

import pytest
from django.core.exceptions import ValidationError

from campaign.api.base import set_attributes
from campaign.documents.collections import save_collection
from campaign.models import Campaign, Collection, Task, Track
from campaign.tracks.updates import save_campaign, save_task, save_track
from campaign.views import tracks as track_views
from tests.support import factories

pytestmark = pytest.mark.django_db

SAVE_FUNCTIONS = {
    Campaign: lambda campaign: save_campaign(campaign, actor=None),
    Track: lambda track: save_track(track, actor=None),
    Task: lambda task: save_task(task, task.collections.all(), actor=None),
    Collection: lambda collection: save_collection(collection, actor=None),
}


@pytest.fixture(autouse=True)
def task():
    return factories.make_task(factories.make_track(factories.make_campaign()))


@pytest.mark.parametrize("model", SAVE_FUNCTIONS)
def test_changes_to_different_fields_are_both_kept(model):
    first = set_attributes(model.objects.get(), {"title": "First"})
    second = set_attributes(model.objects.get(), {"slug": "second"})
    SAVE_FUNCTIONS[model](first)
    SAVE_FUNCTIONS[model](second)
    assert list(model.objects.values_list("title", "slug")) == [("First", "second")]


@pytest.mark.parametrize("model", SAVE_FUNCTIONS)
def test_second_change_to_same_field_is_rejected(model):
    first, second = (set_attributes(model.objects.get(), {"title": title}) for title in "AB")
    SAVE_FUNCTIONS[model](first)
    with pytest.raises(ValidationError, match="just changed"):
        SAVE_FUNCTIONS[model](second)
    assert model.objects.get().title == "A"


def test_form_preserves_concurrent_changes(task, monkeypatch):
    news, other_collection = (
        task.collections.get(),
        factories.make_collection(task.campaign, "other"),
    )

    def save_after_other_request(*args, **kwargs):
        Task.objects.update(quota=3)
        task.collections.set([other_collection])
        return save_task(*args, **kwargs)

    monkeypatch.setattr(track_views, "save_task", save_after_other_request)
    form = {"title": "New", "slug": "mono", "depth": 1000, "relevance_level": 1, "measures": "AP"}
    form |= {"topic_languages": "en", "collections": news.pk}
    organizer = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    assert organizer.post("/c/clef/tasks/mono/settings/", form).status_code == 302
    task.refresh_from_db()
    assert (task.title, task.quota, task.collections.get()) == ("New", 3, other_collection)
