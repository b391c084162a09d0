"""Factories that create minimal model instances directly through the ORM."""

from datetime import timedelta
from itertools import count

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from rest_framework.test import APIClient

from campaign.models import Campaign, Collection, Role, Task, Team, Topic, Track, User

name_counter = count(1)


def get_time_from_now(hours):
    """Return the current time plus `hours`, which may be negative."""
    return timezone.now() + timedelta(hours=hours)


def make_uploaded_file(name, content):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def make_user(name=None, **fields):
    name = name or f"user{next(name_counter)}"
    return User.objects.create_user(f"{name}@example.org", name=name, **fields)


def make_campaign(slug="clef", **fields):
    return Campaign.objects.create(**{"slug": slug, "title": slug.upper(), **fields})


def make_user_with_role(campaign, kind, user=None, **fields):
    """Give `user` (default: a new user) a role of `kind`, and return the user."""
    user = user or make_user()
    Role.objects.create(campaign=campaign, kind=kind, user=user, **fields)
    return user


def make_team(campaign, name=None, **fields):
    return Team.objects.create(
        campaign=campaign, name=name or f"team{next(name_counter)}", **fields
    )


def make_member(team, user=None):
    return make_user_with_role(team.campaign, "member", user, team=team)


def make_collection(campaign, slug="news", language="en", **fields):
    return Collection.objects.create(campaign=campaign, slug=slug, language=language, **fields)


def make_track(campaign, slug="adhoc", topics=("1", "2"), **fields):
    """Create a track with released English topics."""
    fields = {"title": slug, "topics_release_at": get_time_from_now(-1), **fields}
    track = Track.objects.create(campaign=campaign, slug=slug, **fields)
    for identifier in topics:
        make_topic(track, identifier)
    return track


def make_topic(track, identifier, title=None, **fields):
    topic = Topic.objects.create(
        track=track, identifier=identifier, original_language="en", **fields
    )
    topic.texts.create(language="en", title=title or f"Topic {identifier}")
    return topic


def make_task(track, slug="mono", collections=None, **fields):
    """Create a task on `collections`, else on the campaign's, else on a new empty one."""
    fields = {"title": slug, "topic_languages": ["en"], **fields}
    task = Task.objects.create(campaign=track.campaign, track=track, slug=slug, **fields)
    task.collections.set(
        collections or track.campaign.collections.all() or [make_collection(track.campaign)]
    )
    return task


def create_client(user):
    """Return a client for pages and the API, logged in unless `user` is None."""
    client = APIClient()
    if user:
        client.force_login(user)
    return client
