"""The template tag that lists the site's OpenID Connect providers."""

from django import template
from django.conf import settings
from django.urls import reverse

from campaign.common.oidc_providers import OidcProvider

register = template.Library()


@register.simple_tag
def list_providers(next_url: str | None) -> list[OidcProvider]:
    """Return the providers, except one that the user is signing in to connect."""
    return [
        provider
        for provider in settings.OIDC_PROVIDERS.values()
        if not (next_url or "").startswith(reverse("provider-connect", args=[provider.slug]))
    ]
