"""Which of a track's data may be sent to the model endpoint."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from assessments.models import LabellingPermission
from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.models import Collection, Track, User
from cranfield.labelling.endpoint import ModelEndpoint


@dataclass(frozen=True)
class Permissions:
    """What may be sent to the current endpoint. A permission for another host does not count."""

    host: str | None
    restricted_collections: list[Collection]
    allowed_collections: list[Collection]
    unreleased_topics: bool


def require_endpoint() -> ModelEndpoint:
    if settings.MODEL_ENDPOINT is None:
        raise ValidationError(
            _("This site has no model endpoint. Ask its operator to set POOLHOUSE_MODEL_URL.")
        )
    return settings.MODEL_ENDPOINT


def get_permissions(track: Track) -> Permissions:
    host = settings.MODEL_ENDPOINT.host if settings.MODEL_ENDPOINT else None
    rows = LabellingPermission.objects.filter(track=track, host=host or "")
    collection_ids = set(rows.values_list("collection", flat=True))
    restricted_collections = list(track.get_collections().filter(is_restricted=True))
    return Permissions(
        host,
        restricted_collections,
        [collection for collection in restricted_collections if collection.pk in collection_ids],
        unreleased_topics=None in collection_ids,
    )


@transaction.atomic
def set_permissions(
    track: Track, *, collections: Iterable[str], unreleased_topics: bool, actor: User | None
) -> None:
    """Replace the track's permissions. `collections` are slugs of its restricted collections.

    `actor` must be an organizer. Raises ValidationError for another slug.
    """
    host = require_endpoint().host
    lock_row(track)
    previous = get_permissions(track)
    ids_by_slug = {entry.slug: entry.pk for entry in previous.restricted_collections}
    slugs = sorted(set(collections))
    if unknown_slugs := [slug for slug in slugs if slug not in ids_by_slug]:
        message = _("The track has no restricted collection “%s”.") % unknown_slugs[0]
        raise ValidationError({"collections": message})
    LabellingPermission.objects.filter(track=track).delete()
    collection_ids = [*map(ids_by_slug.get, slugs), *([None] if unreleased_topics else [])]
    LabellingPermission.objects.bulk_create(
        LabellingPermission(track=track, collection_id=pk, host=host) for pk in collection_ids
    )
    previous_slugs = sorted(collection.slug for collection in previous.allowed_collections)
    if (previous_slugs, previous.unreleased_topics) != (slugs, unreleased_topics):
        record_event(
            track.campaign,
            actor,
            "labelling_permissions.changed",
            track,
            collections=[previous_slugs, slugs],
            unreleased_topics=[previous.unreleased_topics, unreleased_topics],
        )


def list_missing_permissions(track: Track, split: str) -> list[str]:
    """Return a message for each permission that labelling `split` needs and lacks."""
    permissions = get_permissions(track)
    messages = [
        _("An organizer must allow the restricted collection “%s” to be sent to the model.")
        % collection
        for collection in permissions.restricted_collections
        if collection not in permissions.allowed_collections
    ]
    unreleased_topics = track.topics.accepted().filter(split=split)
    unreleased_topics = unreleased_topics.exclude(pk__in=track.topics.released())
    if not permissions.unreleased_topics and unreleased_topics.exists():
        messages.append(_("An organizer must allow unreleased topics to be sent to the model."))
    return messages


def require_permissions(track: Track, split: str) -> None:
    """Raise ValidationError unless the documents and topics of `split` may be sent."""
    require_endpoint()
    if messages := list_missing_permissions(track, split):
        raise ValidationError(messages)
