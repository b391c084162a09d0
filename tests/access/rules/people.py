"""Accounts, links, teams, roles, invitations, the agreement and the audit log."""

from campaign.accounts.sign_in_links import Purpose, create_sign_in_link
from campaign.accounts.users import issue_token
from campaign.models import Invitation, Role
from campaign.teams.agreements import accept_agreement, set_agreement
from campaign.teams.invitations import create_invitation
from tests.access.matrix import (
    COMPETITORS,
    EVERYONE,
    ORGANIZERS,
    OVERSEERS,
    SIGNED_IN,
    TEAM,
    AccessRule,
    get_campaign_args,
)
from tests.support import factories

ON_A_TEAM = COMPETITORS | {"applicant"}
TEAM_EDITORS = ORGANIZERS | TEAM
ANY_ORGANIZER = ORGANIZERS | {"other_organizer"}

SECRETS = {
    "team-mate@": TEAM_EDITORS,
    "invited-mate@": TEAM_EDITORS,
    "invited-assessor@": ORGANIZERS,
    "own-token": TEAM | {"admin"},
}


def populate_fixture(campaign_fixture):
    organizer, campaign = campaign_fixture.users["organizer"], campaign_fixture.campaign
    teammate = factories.make_member(campaign_fixture.team, factories.make_user("team-mate"))
    campaign_fixture.mate_role = Role.objects.get(user=teammate)
    campaign_fixture.api_token, _secret = issue_token(campaign_fixture.users["member"], "own-token")
    campaign_fixture.invitation = Invitation(
        campaign=campaign,
        kind="member",
        team=campaign_fixture.team,
        email="invited-mate@example.org",
    )
    create_invitation(campaign_fixture.invitation, actor=organizer)
    create_invitation(
        Invitation(campaign=campaign, kind="assessor", email="invited-assessor@example.org"),
        actor=organizer,
    )
    links = {purpose: create_sign_in_link(purpose, factories.make_user()) for purpose in Purpose}
    links[Purpose.FIRST_ORGANIZER] = create_sign_in_link(Purpose.FIRST_ORGANIZER)
    links["invitation"] = create_invitation(
        Invitation(campaign=campaign, kind="assessor", email="a@b.org"), actor=organizer
    )
    campaign_fixture.link_tokens = {purpose: link.split("/")[-2] for purpose, link in links.items()}
    # The agreement is then cleared, so that it blocks no download in the access matrix.
    set_agreement(campaign, "For research only.", actor=organizer)
    accept_agreement(campaign, 1, actor=teammate)
    set_agreement(campaign, "", actor=organizer)


def build_link_args_getter(purpose):
    return lambda campaign_fixture: [campaign_fixture.link_tokens[purpose]]


def build_object_args_getter(name):
    return lambda campaign_fixture: [
        campaign_fixture.campaign.slug,
        getattr(campaign_fixture, name).pk,
    ]


def get_token_args(campaign_fixture):
    return [campaign_fixture.api_token.pk]


def build_form_rule(roles, arguments=lambda campaign_fixture: []):
    return AccessRule(arguments, get=roles, post=roles)


get_team_args, get_role_args, get_invitation_args = (
    build_object_args_getter("team"),
    build_object_args_getter("mate_role"),
    build_object_args_getter("invitation"),
)

RULES = {
    "account_login": build_form_rule(EVERYONE),
    "account_signup": build_form_rule(EVERYONE),
    "account_logout": build_form_rule(EVERYONE),
    "account_inactive": AccessRule(get=EVERYONE),
    "account_reset_password": build_form_rule(EVERYONE),
    "account_change_password": build_form_rule(SIGNED_IN),
    "account_set_password": build_form_rule(SIGNED_IN),
    "account": build_form_rule(SIGNED_IN),
    "address-change": build_form_rule(SIGNED_IN),
    "token-new": build_form_rule(SIGNED_IN),
    "token-revoke": AccessRule(get_token_args, post=TEAM),
    "link-sign-in": AccessRule(build_link_args_getter("sign-in"), get=EVERYONE),
    # The site has an administrator, so this link is invalid.
    "link-first-organizer": AccessRule(build_link_args_getter("first-organizer")),
    "link-reset-password": build_form_rule(EVERYONE, build_link_args_getter("reset-password")),
    "reset-link-new": build_form_rule(ANY_ORGANIZER),
    "people": AccessRule(get_campaign_args, get=ORGANIZERS),
    "role": build_form_rule(ORGANIZERS, get_role_args),
    "role-end": AccessRule(get_role_args, post=TEAM_EDITORS),
    "team-register": build_form_rule(SIGNED_IN, get_campaign_args),
    "my-team": AccessRule(get_campaign_args, get=ON_A_TEAM),
    "team-new": build_form_rule(ORGANIZERS, get_campaign_args),
    "team-settings": build_form_rule(ORGANIZERS, get_team_args),
    "team-approve": AccessRule(get_team_args, post=ORGANIZERS),
    "team-decline": AccessRule(get_team_args, post=ORGANIZERS),
    "team-delete": build_form_rule(ORGANIZERS, get_team_args),
    "team-invite": build_form_rule(TEAM_EDITORS, get_team_args),
    "invite": build_form_rule(
        ORGANIZERS, lambda campaign_fixture: [campaign_fixture.campaign.slug, "organizer"]
    ),
    "invitation-renew": AccessRule(get_invitation_args, post=TEAM_EDITORS),
    "invitation-revoke": AccessRule(get_invitation_args, post=TEAM_EDITORS),
    "invitation": build_form_rule(EVERYONE, build_link_args_getter("invitation")),
    "roster": build_form_rule(ORGANIZERS, get_campaign_args),
    "agreement": AccessRule(get_campaign_args, get=EVERYONE),
    "agreement-accept": AccessRule(get_campaign_args, post=SIGNED_IN),
    "agreement-edit": build_form_rule(ORGANIZERS, get_campaign_args),
    "acceptances": AccessRule(get_campaign_args, get=ORGANIZERS),
    "acceptances-export": AccessRule(get_campaign_args, get=ORGANIZERS),
    "audit-log": AccessRule(get_campaign_args, get=ORGANIZERS, queries=("judgments=true",)),
    "site-audit-log": AccessRule(get={"admin"}),
    "api:sign-up": AccessRule(post=EVERYONE),
    "api:sign-in": AccessRule(post=EVERYONE),
    "api:first-organizer": AccessRule(build_link_args_getter("first-organizer")),
    "api:forgotten-password": AccessRule(post=EVERYONE),
    "api:new-password": AccessRule(build_link_args_getter("reset-password"), post=EVERYONE),
    "api:reset-link": AccessRule(post=ANY_ORGANIZER),
    "api:account": AccessRule(get=SIGNED_IN, patch=SIGNED_IN),
    "api:address": AccessRule(post=SIGNED_IN),
    "api:password": AccessRule(post=SIGNED_IN),
    "api:token-list": AccessRule(get=SIGNED_IN, post=SIGNED_IN),
    "api:token-detail": AccessRule(get_token_args, delete=TEAM),
    "api:team-list": AccessRule(
        get_campaign_args, get=SIGNED_IN, post=ORGANIZERS, queries=("state=pending",)
    ),
    "api:team-register": AccessRule(get_campaign_args, post=SIGNED_IN),
    "api:team-detail": AccessRule(
        get_team_args,
        get=OVERSEERS | TEAM | {"other_coordinator"},
        patch=ORGANIZERS,
        delete=ORGANIZERS,
    ),
    "api:role-list": AccessRule(
        get_campaign_args, get=SIGNED_IN, queries=("kind=member", "team=1")
    ),
    "api:role-detail": AccessRule(
        get_role_args, get=TEAM_EDITORS, patch=ORGANIZERS, delete=TEAM_EDITORS
    ),
    "api:invitation-list": AccessRule(
        get_campaign_args,
        get=ORGANIZERS | ON_A_TEAM,
        post=ORGANIZERS | ON_A_TEAM,
        queries=("kind=assessor", "team=1"),
    ),
    "api:invitation-detail": AccessRule(get_invitation_args, get=TEAM_EDITORS, delete=TEAM_EDITORS),
    "api:invitation-renew": AccessRule(get_invitation_args, post=TEAM_EDITORS),
    "api:invitation": build_form_rule(EVERYONE, build_link_args_getter("invitation")),
    "api:roster": AccessRule(get_campaign_args, post=ORGANIZERS),
    "api:agreement": AccessRule(get_campaign_args, get=EVERYONE, patch=ORGANIZERS),
    "api:agreement-accept": AccessRule(get_campaign_args, post=SIGNED_IN),
    "api:agreement-versions": AccessRule(get_campaign_args, get=ORGANIZERS),
    "api:acceptances": AccessRule(get_campaign_args, get=ORGANIZERS),
    "api:acceptances-export": AccessRule(get_campaign_args, get=ORGANIZERS),
    "api:audit-log": AccessRule(get_campaign_args, get=ORGANIZERS, queries=("judgments=true",)),
    "api:site-audit-log": AccessRule(get={"admin"}),
}
