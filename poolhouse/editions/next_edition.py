"""Creating a campaign's next edition, and taking over training data and people, then or later."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.errors import NotFoundError
from campaign.common.locks import lock_row
from campaign.models import Campaign, RequestUser, Topic, Track, User
from campaign.teams.roster_import import RosterImportResult
from poolhouse.editions.disclosures import list_disclosures
from poolhouse.editions.people import invite_previous_people
from poolhouse.editions.structure import copy_structure, list_structure_omissions
from poolhouse.editions.training import (
    TrainingJudgments,
    copy_training_data,
    find_training_obstacle,
    prepare_training_judgments,
)


@dataclass(frozen=True)
class CarryOverOptions:
    with_training_data: bool = False
    # Confirms `list_training_disclosures`.
    confirm_unreleased: bool = False
    # The kinds of role whose holders are invited again.
    invite: Sequence[str] = ()


@dataclass
class CarryOverResult:
    campaign: Campaign
    notes: list[str] = field(default_factory=list)
    roster: RosterImportResult | None = None


def get_previous_edition(campaign: Campaign, user: RequestUser) -> Campaign:
    """Return the campaign that `campaign` was copied from. `user` must organize it too."""
    if (
        source := Campaign.objects.organized_by(user)
        .filter(pk=campaign.previous_edition_id or 0)
        .first()
    ):
        return source
    raise NotFoundError


def list_training_tracks(source: Campaign, campaign: Campaign | None = None) -> list[Track]:
    """Return the tracks of `source` with accepted topics that `campaign`, if given, can take."""
    tracks = list(source.tracks.filter(topics__state=Topic.State.ACCEPTED).distinct())
    if campaign is None:
        return tracks
    pairs = _pair_tracks(tracks, campaign)
    return [track for track, copy in pairs if not find_training_obstacle(track, copy)]


def list_training_disclosures(source: Campaign, campaign: Campaign | None = None) -> list[str]:
    """Return what the training data would disclose that `source` has kept from its teams."""
    tracks = list_training_tracks(source, campaign)
    return [sentence for track in tracks for sentence in list_disclosures(track)]


def list_carry_over_notices(source: Campaign, campaign: Campaign) -> list[str]:
    """Say which tracks would get no training data, and whose teams would get it at once."""
    notices = []
    for source_track, track in _pair_tracks(list_training_tracks(source), campaign):
        if obstacle := find_training_obstacle(source_track, track):
            notices.append(obstacle)
        elif track.training_release_at and track.training_release_at <= timezone.now():
            notice = _(
                "The training split of “%s” is released, so teams get copied topics at once."
            )
            notices.append(notice % track)
    return notices


def _pair_tracks(source_tracks: Iterable[Track], campaign: Campaign) -> list[tuple[Track, Track]]:
    """Return each of `source_tracks` that has a copy in `campaign`, with that copy."""
    copies = {track.previous_edition_id: track for track in campaign.tracks.all()}
    return [(track, copies[track.pk]) for track in source_tracks if track.pk in copies]


def create_next_edition(
    source: Campaign, *, slug: str, title: str, options: CarryOverOptions, actor: User
) -> CarryOverResult:
    """Copy `source` in one transaction. Raises ValidationError or InputError."""
    judgments = _prepare_judgments(source, None, options, actor)
    with transaction.atomic():
        campaign = copy_structure(source, slug=slug, title=title, actor=actor)
        result = _apply_options(source, campaign, options, judgments, actor)
        result.notes += list_structure_omissions(source)
    return result


def carry_over(campaign: Campaign, *, options: CarryOverOptions, actor: User) -> CarryOverResult:
    """Apply `options` to an existing copy. Raises NotFoundError as `get_previous_edition` does."""
    source = get_previous_edition(campaign, actor)
    if not (options.with_training_data or options.invite):
        raise ValidationError(_("Choose the training data, or people to invite."))
    judgments = _prepare_judgments(source, campaign, options, actor)
    with transaction.atomic():
        lock_row(source)
        lock_row(campaign)
        return _apply_options(source, campaign, options, judgments, actor)


def _prepare_judgments(
    source: Campaign, campaign: Campaign | None, options: CarryOverOptions, actor: User
) -> dict[Track, TrainingJudgments]:
    if not options.with_training_data:
        return {}
    if not options.confirm_unreleased and (
        disclosures := list_training_disclosures(source, campaign)
    ):
        remedy = _(
            "Release them first, or select “Copy what is not released too” (confirm_unreleased in "
            "the API)."
        )
        raise ValidationError({"confirm_unreleased": [*disclosures, remedy]})
    return {
        track: prepare_training_judgments(track, actor=actor)
        for track in list_training_tracks(source, campaign)
    }


def _apply_options(
    source: Campaign,
    campaign: Campaign,
    options: CarryOverOptions,
    judgments: dict[Track, TrainingJudgments],
    actor: User,
) -> CarryOverResult:
    result = CarryOverResult(campaign)
    copied_tracks = []
    source_tracks = list_training_tracks(source) if options.with_training_data else []
    for source_track, track in _pair_tracks(source_tracks, campaign):
        lock_row(track)
        if obstacle := find_training_obstacle(source_track, track):
            result.notes.append(obstacle)
            continue
        if source_track not in judgments:
            raise ValidationError(_("“%s” has just changed. Try again.") % source_track)
        result.notes += copy_training_data(
            source_track, track, judgments[source_track], actor=actor
        )
        copied_tracks.append(source_track)
    if copied_tracks:
        details = {
            "tracks": [track.slug for track in copied_tracks],
            "unreleased": [text for track in copied_tracks for text in list_disclosures(track)],
        }
        record_event(source, actor, "campaign.training_copied_to", campaign, **details)
        record_event(campaign, actor, "campaign.training_copied", source, **details)
    if options.invite:
        result.roster = invite_previous_people(source, campaign, options.invite, actor=actor)
    return result
