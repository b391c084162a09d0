from django import template

from assessments.track_types import JUDGING_SCHEMES, WorkLink
from campaign.models import Campaign, User

register = template.Library()


@register.simple_tag
def list_work_links(user: User, campaign: Campaign) -> list[WorkLink]:
    schemes = JUDGING_SCHEMES.values()
    return [link for scheme in schemes for link in scheme.list_work_links(user, campaign)]
