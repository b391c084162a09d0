"""Sign-in through an OpenID Connect provider, on a site that has none.

tests/campaign/test_oidc.py requests these URLs with a provider.
"""

from allauth.socialaccount.models import SocialAccount

from tests.access.matrix import SIGNED_IN, TEAM, AccessRule

SECRETS = {"own-subject": TEAM}


def populate_fixture(campaign_fixture):
    campaign_fixture.connection = SocialAccount.objects.create(
        user=campaign_fixture.users["member"], provider="https://id.example", uid="own-subject"
    )


def get_provider_args(campaign_fixture):
    return ["uni"]


def get_connection_args(campaign_fixture):
    return [campaign_fixture.connection.pk]


RULES = {
    "provider-sign-in": AccessRule(get_provider_args),
    "provider-callback": AccessRule(get_provider_args),
    "provider-sign-up": AccessRule(get_provider_args),
    "provider-connect": AccessRule(get_provider_args),
    "provider-disconnect": AccessRule(get_connection_args, post=TEAM),
    "api:connections": AccessRule(get=SIGNED_IN),
    "api:connection": AccessRule(get_connection_args, delete=TEAM),
}
