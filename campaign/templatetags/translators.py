"""The template tag that gives the home page a translator's progress."""

from django import template

from campaign.models import Campaign, RequestUser
from campaign.topics.access import get_translator_languages
from campaign.topics.translations import TranslationProgress, list_translation_progress

register = template.Library()


@register.simple_tag
def get_translator_progress(
    campaign: Campaign, user: RequestUser
) -> list[TranslationProgress] | None:
    """Return None unless `user` is a translator in `campaign`."""
    if not get_translator_languages(user, campaign.pk):
        return None
    return list_translation_progress(campaign, user)
