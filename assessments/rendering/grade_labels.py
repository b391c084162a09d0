"""A track's grade labels in the active language."""

from django.utils.translation import gettext, gettext_noop

from campaign.models import Track

# Labels are stored as the organizers typed them. Only these common ones are translated.
STANDARD_LABELS = {
    gettext_noop("Not relevant"),
    gettext_noop("Marginally relevant"),
    gettext_noop("Partly relevant"),
    gettext_noop("Partially relevant"),
    gettext_noop("Relevant"),
    gettext_noop("Highly relevant"),
    gettext_noop("Perfectly relevant"),
    gettext_noop("Right"),
    gettext_noop("Wrong"),
    gettext_noop("Inexact"),
    gettext_noop("Unsupported"),
}


def get_localized_grade_scale(track: Track) -> list[tuple[int, str]]:
    """Return `track.grade_scale`, with standard labels and a type's fixed labels translated."""
    if track.type.grading.has_opaque_grades:
        return track.grade_scale
    is_fixed = bool(track.type.grading.fixed_labels)
    return [
        (grade, gettext(label) if is_fixed or label in STANDARD_LABELS else label)
        for grade, label in track.grade_scale
    ]
