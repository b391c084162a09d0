import pytest

from tests.support import factories
from tests.support.nuggets import make_nugget_fixture


@pytest.fixture
def site(db):
    campaign = factories.make_campaign()
    assessor = factories.make_user_with_role(campaign, "assessor")
    site = make_nugget_fixture(campaign, factories.make_team(campaign, "Team Canary"), assessor)
    site.organizer = factories.make_user_with_role(campaign, "organizer")
    site.api = "/api/v1/campaigns/clef/tracks/answers/"
    return site
