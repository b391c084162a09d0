"""Editions and citations."""

from campaign.models import Campaign
from tests.access.matrix import (
    EVERYONE,
    ORGANIZERS,
    AccessRule,
    allow_from_phase,
    get_campaign_args,
    get_task_args,
)
from tests.support import factories


def populate_fixture(campaign_fixture):
    previous_edition = factories.make_campaign("earlier", title="previous-edition-title")
    factories.make_user_with_role(
        previous_edition, "organizer", campaign_fixture.users["organizer"]
    )
    Campaign.objects.filter(pk=campaign_fixture.campaign.pk).update(
        previous_edition=previous_edition
    )


SECRETS = {"previous-edition-title": ORGANIZERS}
RULES = {
    **dict.fromkeys(
        ["campaign-bibtex", "campaign-cff", "api:campaign-citation"],
        AccessRule(get_campaign_args, get=EVERYONE),
    ),
    **dict.fromkeys(
        ["release-bibtex", "release-cff", "api:release-citation"],
        AccessRule(
            lambda campaign_fixture: [*get_task_args(campaign_fixture), 1],
            get=allow_from_phase("released", EVERYONE),
        ),
    ),
    "campaign-copy": AccessRule(get_campaign_args, get=ORGANIZERS, post=ORGANIZERS),
    "previous-edition": AccessRule(get_campaign_args, get=ORGANIZERS, post=ORGANIZERS),
    "api:campaign-copy": AccessRule(get_campaign_args, post=ORGANIZERS),
    "api:previous-edition": AccessRule(get_campaign_args, post=ORGANIZERS),
}
