from django import template
from django.conf import settings
from django.utils.html import format_html
from django.utils.translation import gettext as _

from campaign.common.localization import is_source_language_active

register = template.Library()


@register.simple_tag
def list_interface_languages() -> list[tuple[str, str]]:
    """Return (code, native name) pairs. `get_available_languages` would translate the names."""
    return settings.LANGUAGES


@register.simple_tag
def mark_english_page() -> str:
    """Return the suffix for a link to an untranslated page. It is empty on an English page."""
    if is_source_language_active():
        return ""
    return format_html(' <small class="link-language"><bdi>({})</bdi></small>', _("English page"))
