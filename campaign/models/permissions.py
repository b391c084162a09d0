"""A user's roles as plain ids, from which the permission querysets are built.

Nested subqueries would be equivalent, but Django takes longer to build them than to render a page.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import QuerySet

from campaign.common.prepared_queries import prepare_query
from campaign.models.accounts import RequestUser, User

_permission_cache: ContextVar[dict[int, UserPermissions] | None] = ContextVar(
    "permission_cache", default=None
)


class RoleRecord(NamedTuple):
    kind: str
    campaign: int
    track: int | None
    team: int | None
    team_state: str | None


@dataclass(frozen=True)
class UserPermissions:
    is_admin: bool
    roles: list[RoleRecord]

    def get_campaign_ids(self) -> set[int]:
        """Return the ids of campaigns with any role, including one in an unapproved team."""
        return {role.campaign for role in self.roles}

    def get_joined_campaign_ids(self, *kinds: str) -> set[int]:
        """Return the ids of campaigns with an active role of `kinds`.

        The default is any kind except a translator, who gets nothing that the other roles share.
        A team member's role is active only if the team is approved.
        """
        return {
            role.campaign
            for role in self.roles
            if (role.kind in kinds if kinds else role.kind != "translator")
            and role.team_state in (None, "approved")
        }

    def get_team_ids(self) -> set[int]:
        return {role.team for role in self.roles if role.team}

    def get_coordinated_track_ids(self) -> set[int]:
        return {role.track for role in self.roles if role.track}

    def get_overseen_track_ids(self) -> set[int]:
        """Return the coordinated track ids, except in campaigns where the user is on a team."""
        member_campaign_ids = {role.campaign for role in self.roles if role.team}
        return {
            role.track
            for role in self.roles
            if role.track and role.campaign not in member_campaign_ids
        }

    def is_organizer(self, campaign_id: int) -> bool:
        return self.is_admin or campaign_id in self.get_joined_campaign_ids("organizer")


@prepare_query
def _select_role_rows(user_id: int) -> QuerySet[Any, tuple[Any, ...]]:
    # Role imports this module, so it is reached through its relation.
    roles = User.roles.field.model._default_manager.filter(user=user_id).order_by()
    return roles.values_list("kind", "campaign_id", "track_id", "team_id", "team__state")


def get_user_permissions(user: RequestUser) -> UserPermissions:
    if not isinstance(user, User):
        return UserPermissions(False, [])
    cache = _permission_cache.get()
    if cache and user.pk in cache:
        return cache[user.pk]
    rows = _select_role_rows(user.pk)
    permissions = UserPermissions(user.is_admin, [RoleRecord(*row) for row in rows])
    if cache is not None:
        cache[user.pk] = permissions
    return permissions


@contextmanager
def cache_permissions() -> Iterator[None]:
    """Cache each user's roles for the duration of the block, which must not change roles."""
    token = _permission_cache.set({})
    try:
        yield
    finally:
        _permission_cache.reset(token)
