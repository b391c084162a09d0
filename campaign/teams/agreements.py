"""Data-use agreements, which all users except organizers must accept before downloading."""

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.csv_export import format_spreadsheet_csv
from campaign.common.locks import lock_row
from campaign.common.prepared_queries import prepare_query
from campaign.mail.outbox import build_absolute_url
from campaign.models import Acceptance, Agreement, Campaign, RequestUser, User
from campaign.teams.membership import get_team_names_by_user

MAX_AGREEMENT_LENGTH = 100_000


@prepare_query
def _select_latest_agreements(campaign_id: int) -> QuerySet[Agreement]:
    return Agreement.objects.filter(campaign=campaign_id)[:1]


def get_current_agreement(campaign: Campaign) -> Agreement | None:
    """Return the latest agreement version, or None if there is none or its text is empty."""
    agreements = _select_latest_agreements(campaign.pk)
    return agreements[0] if agreements and agreements[0].text else None


def get_acceptance(user: RequestUser, agreement: Agreement | None) -> Acceptance | None:
    if agreement is None or not isinstance(user, User):
        return None
    return agreement.acceptances.filter(user=user).first()


def must_accept_agreement(user: RequestUser, campaign: Campaign) -> bool:
    agreement = get_current_agreement(campaign)
    return not (
        agreement is None or get_acceptance(user, agreement) or campaign.is_organized_by(user)
    )


def require_accepted_agreement(user: RequestUser, campaign: Campaign) -> None:
    if must_accept_agreement(user, campaign):
        raise PermissionDenied(
            _("Accept the campaign's data-use agreement first, at %(page)s or through %(api)s.")
            % {
                "page": build_absolute_url(reverse("agreement", args=[campaign.slug])),
                "api": reverse("api:agreement-accept", args=[campaign.slug]),
            }
        )


@transaction.atomic
def set_agreement(
    campaign: Campaign, text: str, *, edited_version: int | None = None, actor: User | None
) -> None:
    """Store a changed `text` as a new version, which users must accept again.

    Empty `text` withdraws the agreement. Raise ValidationError if `text` changed and
    `edited_version` is neither None nor the current version (0 if there is no agreement).
    """
    lock_row(campaign)
    # Browsers send CRLF, which must not create a new version of an unchanged text.
    text = "\n".join(text.strip().splitlines())
    latest_agreement = campaign.agreements.first()
    old_text = latest_agreement.text if latest_agreement else ""
    current_version = latest_agreement.version if latest_agreement and latest_agreement.text else 0
    if text != old_text:
        if edited_version not in (None, current_version):
            reason = _("Someone has changed the agreement since you read it. Read it again first.")
            raise ValidationError(reason)
        agreement = campaign.agreements.create(
            text=text, version=latest_agreement.version + 1 if latest_agreement else 1
        )
        action = "agreement.changed" if text else "agreement.withdrawn"
        record_event(campaign, actor, action, agreement, text=[old_text, text or None])


@transaction.atomic
def accept_agreement(campaign: Campaign, version: int, *, actor: User) -> Acceptance:
    """Record that `actor` accepts `version`. Raise ValidationError unless it is current."""
    agreement = get_current_agreement(campaign)
    if agreement is None:
        raise ValidationError(_("This campaign has no data-use agreement."))
    if agreement.version != version:
        raise ValidationError(
            _("The agreement has changed. Read version %(version)d, and accept that.")
            % {"version": agreement.version}
        )
    acceptance, is_new = agreement.acceptances.get_or_create(user=actor)
    if is_new:
        record_event(campaign, actor, "agreement.accepted", agreement)
    return acceptance


def get_acceptances(campaign: Campaign) -> QuerySet[Acceptance]:
    acceptances = Acceptance.objects.filter(agreement__campaign=campaign)
    return acceptances.select_related("user", "agreement").order_by("-pk")


def format_acceptances_csv(campaign: Campaign) -> str:
    """Return the acceptances as CSV, oldest first. Each row includes the accepted text."""
    team_names = get_team_names_by_user(campaign)
    rows = [
        [acceptance.user.name, acceptance.user.email, team_names.get(acceptance.user_id, "")]
        + [
            acceptance.at.isoformat(timespec="seconds"),
            acceptance.agreement.version,
            acceptance.agreement.text,
        ]
        for acceptance in get_acceptances(campaign).reverse()
    ]
    return format_spreadsheet_csv(["name", "email", "team", "accepted_at", "version", "text"], rows)
