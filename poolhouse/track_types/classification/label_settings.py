"""Changing a track's labels, and the rules that keep stored grades and runs meaningful."""

import re
from collections import Counter
from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from assessments.models import Assignment, Judgment, JudgmentImport
from campaign.common.locks import lock_row
from campaign.models import Track, User
from campaign.tracks.updates import save_track
from poolhouse.track_types.classification.label_codes import LabelCodec, is_multi_label
from runs.models import Run, Submission
lazy from cranfield.classification.label_values import describe_invalid_label


def are_codes_in_use(track: Track) -> bool:
    """Return whether a stored grade, or one in an assessor's outbox, may refer to a label."""
    return (
        JudgmentImport.objects.filter(track=track).exists()
        or Assignment.objects.filter(topic__track=track).exists()
        or Judgment.objects.filter(item__topic__track=track).exists()
        or are_names_in_use(track)
    )


def are_names_in_use(track: Track) -> bool:
    """Return whether a run or a qrels version, which store names, may refer to a label."""
    return (
        track.qrels_versions.exists()
        or Run.objects.filter(task__track=track).exists()
        or Submission.objects.pending_validation().filter(task__track=track).exists()
    )


def validate_labels(track: Track) -> None:
    """Raise ValidationError if the labels are invalid, or changed in a way that alters data."""
    if not all(re.fullmatch(r"[1-9][0-9]{0,5}", code) for code in track.grades):
        raise ValidationError({"grades": _("Each label's grade must be from 1 to 999999.")})
    for name, count in Counter(track.grades.values()).items():
        problem = describe_invalid_label(name, multi_label=is_multi_label(track))
        if problem or count > 1:
            values = {"name": name, "problem": problem or _("is listed twice")}
            raise ValidationError({"grades": _("The label “%(name)s” %(problem)s.") % values})
    stored_track = Track.objects.filter(pk=track.pk, kind=track.kind).first()
    if stored_track and LabelCodec.from_track(stored_track) != LabelCodec.from_track(track):
        _validate_label_changes(stored_track, track)


def _validate_label_changes(stored_track: Track, track: Track) -> None:
    if is_multi_label(track) != is_multi_label(stored_track) and are_codes_in_use(track):
        reason = _(
            "The track has gold labels, assignments or runs, so the number of labels per item "
            "cannot change. Make a new track."
        )
        raise ValidationError({"multi_label": reason})
    names = set(track.grades.values())
    for code, name in stored_track.grades.items():
        if track.grades.get(code) == name:
            continue
        is_renamed = code in track.grades and name not in names
        if is_renamed and are_names_in_use(track):
            reason = _("Runs or qrels versions may name the label “%s”, so it cannot be renamed.")
        elif not is_renamed and are_codes_in_use(track):
            reason = _(
                "The track has gold labels, assignments or runs, so the label “%s” stays. "
                "Labels can still be added."
            )
        elif name not in names and any(
            measure.partition(":")[2] == name
            for measures in track.tasks.values_list("measures", flat=True)
            for measure in measures
        ):
            reason = _("A task's measure names the label “%s”. Remove that measure first.")
        else:
            continue
        raise ValidationError({"grades": reason % name})


def set_labels(track: Track, names: Sequence[str], multi_label: bool) -> None:
    """Set the fields of `track` without saving it. Labels that are in use keep their codes."""
    codes: dict[str, int] = {}
    if track.pk and are_codes_in_use(track):
        codes = LabelCodec.from_track(track).codes_by_name
    next_code, track.grades = max(codes.values(), default=0) + 1, {}
    for name in names:
        if (code := codes.pop(name, None)) is None:
            code, next_code = next_code, next_code + 1
        track.grades[str(code)] = name
    track.type_settings = track.type_settings | {"multi_label": multi_label}


@transaction.atomic
def save_labels(
    track: Track, names: Sequence[str], *, multi_label: bool, actor: User | None
) -> Track:
    lock_row(track)
    track.refresh_from_db()
    set_labels(track, names, multi_label)
    return save_track(track, actor=actor)


@transaction.atomic
def rename_label(track: Track, name: str, new_name: str, *, actor: User | None) -> Track:
    """Rename a label in all judgments so far. Raises ValidationError once a run could name it."""
    lock_row(track)
    track.refresh_from_db()
    if (code := LabelCodec.from_track(track).codes_by_name.get(name)) is None:
        raise ValidationError(_("The track has no label “%s”.") % name)
    track.grades = track.grades | {str(code): new_name}
    return save_track(track, actor=actor)
