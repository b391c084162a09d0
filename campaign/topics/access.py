"""Track-level permissions for topics. `Topic.objects.visible_to` filters individual topics."""

from contextlib import suppress

from campaign.common.errors import NotFoundError
from campaign.models import Campaign, RequestUser, Role, Topic, Track
from campaign.models.permissions import get_user_permissions
from campaign.models.topics import TopicQuerySet
from campaign.models.tracks import TrackQuerySet
from campaign.teams.agreements import must_accept_agreement
from cranfield.languages import normalize_language


def get_joined_tracks(user: RequestUser) -> TrackQuerySet:
    return Track.objects.filter(campaign__in=Campaign.objects.joined_by(user))


def get_tracks_open_to_proposals(user: RequestUser) -> TrackQuerySet:
    assessor_campaigns = Campaign.objects.joined_by(user, Role.Kind.ASSESSOR)
    return Track.objects.managed_by(user) | Track.objects.filter(campaign__in=assessor_campaigns)


def get_translation_tracks(user: RequestUser) -> TrackQuerySet:
    """Return the tracks that `user` manages, or may translate into some language."""
    translator_campaigns = Campaign.objects.joined_by(user, Role.Kind.TRANSLATOR)
    return Track.objects.managed_by(user) | Track.objects.filter(campaign__in=translator_campaigns)


def get_translator_languages(user: RequestUser, campaign_id: int) -> list[str]:
    """Return the languages of the translator role of `user`, or an empty list without one."""
    if campaign_id not in get_user_permissions(user).get_joined_campaign_ids(Role.Kind.TRANSLATOR):
        return []
    roles = Role.objects.held_by(user, Role.Kind.TRANSLATOR).filter(campaign=campaign_id)
    return [code for role in roles for code in role.languages]


def may_translate(user: RequestUser, track: Track, language: str) -> bool:
    return track.is_managed_by(user) or language in get_translator_languages(
        user, track.campaign_id
    )


def require_translation_language(user: RequestUser, track: Track, language: str) -> str:
    """Return the code of `language`. Raises NotFoundError unless `user` may translate into it."""
    with suppress(ValueError):
        if may_translate(user, track, code := normalize_language(language)):
            return code
    raise NotFoundError


def may_write_text(user: RequestUser, topic: Topic, language: str) -> bool:
    """Return whether `user` may create or edit the text of `topic` in `language`.

    A translator writes only translations, and only of accepted topics.
    """
    if language == topic.original_language:
        return Topic.objects.editable_by(user).contains(topic)
    if topic.state != Topic.State.ACCEPTED:
        return topic.track.is_managed_by(user)
    return may_translate(user, topic.track, language)


def get_writable_topics(user: RequestUser) -> TopicQuerySet:
    """Return the topics for which `may_write_text` can be true."""
    translatable_topics = Topic.objects.accepted().filter(track__in=get_translation_tracks(user))
    return Topic.objects.editable_by(user) | translatable_topics


def must_accept_agreement_for_topics(user: RequestUser, track: Track) -> bool:
    """Return whether `user` must accept the data-use agreement to read the topics of `track`.

    This applies to team members who do not manage `track`, because viewing topics discloses the
    same data as downloading them.
    """
    return (
        must_accept_agreement(user, track.campaign)
        and track.campaign_id
        in get_user_permissions(user).get_joined_campaign_ids(Role.Kind.MEMBER)
        and not track.is_managed_by(user)
    )
