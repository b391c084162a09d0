"""Phases, role sets and the rule type of the access matrix."""

from collections.abc import Callable
from dataclasses import dataclass, field

# "secret": before topics are released. "open": uploads are accepted. "embargo": the deadline has
# passed, and judging and scoring are done. "released": results and qrels are public.
PHASES = ("secret", "open", "embargo", "released")

ORGANIZERS = {"organizer", "admin"}
OVERSEERS = ORGANIZERS | {"coordinator"}
# A coordinator on a team edits neither topics nor settings, except titles.
MANAGERS = OVERSEERS
TITLE_EDITORS = OVERSEERS | {"coordinator_on_rival"}
TEAM = {"member"}
RIVALS = {"rival", "coordinator_on_rival", "assessor_on_rival"}
COMPETITORS = TEAM | RIVALS
# "assessor" has the assignment in the rules' URLs; "assessor_on_rival" has no assignment.
ASSESSORS = {"assessor", "assessor_on_rival"}
CAMPAIGN_USERS = MANAGERS | COMPETITORS | ASSESSORS | {"other_coordinator"}
# "translator" writes German. The role is in none of the sets above.
TRANSLATORS = MANAGERS | {"translator"}
SIGNED_IN = CAMPAIGN_USERS | {"translator", "outsider", "applicant", "other_organizer"}
EVERYONE = SIGNED_IN | {"anonymous"}
NOBODY = set()


def allow_from_phase(phase, roles, before=NOBODY):
    """Return the allowed roles by phase: `before` always, and also `roles` from `phase` on."""
    start_index = PHASES.index(phase)
    return {
        name: before | roles if index >= start_index else before
        for index, name in enumerate(PHASES)
    }


@dataclass
class AccessRule:
    """The roles that may request one URL. Roles that a method does not list must be denied.

    `arguments` returns the URL arguments from the campaign fixture. Each method is a set of roles,
    or a dict from phase to such a set. Requests have no body, so status 400 counts as allowed.
    """

    arguments: Callable = lambda campaign_fixture: []
    get: set | dict = field(default_factory=set)
    post: set | dict = field(default_factory=set)
    put: set | dict = field(default_factory=set)
    patch: set | dict = field(default_factory=set)
    delete: set | dict = field(default_factory=set)
    # Query strings that are requested too, to look for leaks through filters.
    queries: tuple = ()

    def get_allowed_roles(self, method, phase):
        return get_phase_roles(getattr(self, method), phase)


def get_phase_roles(roles, phase):
    return roles[phase] if isinstance(roles, dict) else roles


def get_campaign_args(campaign_fixture):
    return [campaign_fixture.campaign.slug]


def get_track_args(campaign_fixture):
    return [*campaign_fixture.track.url_args]


def get_task_args(campaign_fixture):
    return [*campaign_fixture.task.url_args]
