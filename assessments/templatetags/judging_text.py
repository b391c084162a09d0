"""Template tags for the translated text of the judging screen."""

from django import template
from django.utils.translation import get_language

from assessments.rendering.grade_labels import get_localized_grade_scale
from campaign.common.localization import get_plural_samples

register = template.Library()
register.filter("localize_grades", get_localized_grade_scale)


@register.simple_tag
def list_plural_samples() -> list[tuple[str, int]]:
    """Return (CLDR category, count) pairs, with which to render each form of a script's message."""
    return list(get_plural_samples(get_language()).items())
