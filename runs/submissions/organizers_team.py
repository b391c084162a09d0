"""The team that owns baselines and fused runs. It has no members, and does not compete."""

from django.db import transaction

from campaign.common import locks
from campaign.models import Campaign, Team
from runs.submissions.run_names import find_unused_name

ORGANIZERS_TEAM_NAME = "Organizers"


@transaction.atomic
def get_or_create_organizers_team(campaign: Campaign) -> Team:
    locks.lock_row(campaign)
    if team := campaign.teams.filter(is_organizers=True).first():
        return team
    used_names = {name.capitalize() for name in campaign.teams.values_list("name", flat=True)}
    return campaign.teams.create(
        name=find_unused_name([ORGANIZERS_TEAM_NAME], used_names), is_organizers=True
    )
