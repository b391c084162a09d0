"""Which pool items an assignment covers, and whose documents a user may therefore read."""

from django.db.models import QuerySet

from assessments.models import Assignment, PoolItem, Seat
from campaign.common.prepared_queries import prepare_query
from campaign.models import RequestUser, Role, Track
from campaign.models.permissions import get_user_permissions


def is_item_in_assignment(assignment: Assignment, item: PoolItem) -> bool:
    is_in_seat = assignment.seat == Seat.PRIMARY or item.is_judged_twice or item.was_judged_twice
    is_same_topic = (item.topic_id, item.language) == (assignment.topic_id, assignment.language)
    return is_in_seat and is_same_topic


@prepare_query
def _select_held_assignments(
    user_id: int | None, campaign_ids: set[int], track_id: int
) -> QuerySet[Assignment]:
    return Assignment.objects.held_in_campaigns(user_id, campaign_ids).filter(topic__track=track_id)


class ItemAccess:
    """An overseer of `track` may read all its items, and an assessor those now assigned to them."""

    def __init__(self, user: RequestUser, track: Track) -> None:
        self.is_overseer = track.is_overseen_by(user)
        campaign_ids = get_user_permissions(user).get_joined_campaign_ids(Role.Kind.ASSESSOR)
        self.assignments = (
            [] if self.is_overseer else _select_held_assignments(user.pk, campaign_ids, track.pk)
        )

    def can_read_any(self) -> bool:
        return self.is_overseer or bool(self.assignments)

    def can_read(self, item: PoolItem) -> bool:
        """Return whether the user may read `item`, which must belong to the track."""
        return self.is_overseer or any(
            is_item_in_assignment(assignment, item) for assignment in self.assignments
        )
