"""A plan's budget, which is given in judgments, in hours or in both."""

import math

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from assessments.models import AdaptivePlan
from assessments.pools.pace import Pace

MAX_BUDGET_JUDGMENTS = 100_000_000
MAX_BUDGET_HOURS = 100_000


def convert_budget(judgments: int | None, hours: float | None, pace: Pace) -> int:
    """Return the number of judgments that `judgments` or `hours` stands for.

    Raises ValidationError unless exactly one is given, and it is worth at least one judgment.
    """
    if (judgments is None) == (hours is None):
        raise ValidationError(_("Give the budget either in judgments or in hours."))
    if hours is not None:
        if not (
            math.isfinite(hours) and hours <= MAX_BUDGET_HOURS and pace.to_judgments(hours) > 0
        ):
            message = _(
                "hours must cover one judgment of %(seconds).0f seconds and be at most "
                "%(maximum)d, got %(value)s."
            )
            details = {"seconds": pace.seconds_each, "maximum": MAX_BUDGET_HOURS, "value": hours}
            raise ValidationError(message % details)
        return pace.to_judgments(hours)
    if not judgments or not 1 <= judgments <= MAX_BUDGET_JUDGMENTS:
        message = _("judgments must be at least 1 and at most %(maximum)d, got %(value)s.")
        raise ValidationError(message % {"maximum": MAX_BUDGET_JUDGMENTS, "value": judgments})
    return judgments


def refresh_budget(plan: AdaptivePlan, pace: Pace) -> None:
    """Set `plan.budget` from its judgments, and its hours at `pace`. The plan is not saved.

    Issued work is never recalled, so the budget does not fall below `issued_count`.
    """
    budget = plan.budget_judgments + pace.to_judgments(plan.budget_hours)
    plan.budget = max(min(budget, MAX_BUDGET_JUDGMENTS), plan.issued_count)


def increase_budget(
    plan: AdaptivePlan, judgments: int | None, hours: float | None, pace: Pace
) -> None:
    """Add `judgments` or `hours` to what `plan` has yet to issue. The plan is not saved."""
    convert_budget(judgments, hours, pace)
    # If the pace has slowed, the issued work exceeds the hours. The addition does not pay for that.
    covered_count = plan.budget_judgments + pace.to_judgments(plan.budget_hours)
    added_count = max(plan.issued_count - covered_count, 0) + (judgments or 0)
    plan.budget_judgments = min(plan.budget_judgments + added_count, MAX_BUDGET_JUDGMENTS)
    plan.budget_hours += hours or 0
    refresh_budget(plan, pace)
