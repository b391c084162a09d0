"""The audit log model: one event per change, with its actor."""

from typing import Self

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

# Judgment events far outnumber all other kinds combined.
JUDGMENT_EVENT_KIND = "judgment"
JUDGMENT_ACTION = "judgment.saved"


class AuditEventQuerySet(models.QuerySet["AuditEvent"]):
    def get_actions_by_kind(self) -> dict[str, list[str]]:
        """Return the distinct actions, grouped by kind (the prefix before the dot)."""
        actions_by_kind: dict[str, list[str]] = {}
        actions = self.order_by().values_list("action", flat=True)
        # Two index ranges skip the judgment events, of which one is enough.
        other_actions = actions.filter(action__lt=JUDGMENT_ACTION).union(
            actions.filter(action__gt=JUDGMENT_ACTION)
        )
        # A union gets the model's default ordering again, by a column that it lacks.
        other_actions = other_actions.order_by()
        for action in sorted([*other_actions, *actions.filter(action=JUDGMENT_ACTION)[:1]]):
            actions_by_kind.setdefault(action.partition(".")[0], []).append(action)
        return actions_by_kind

    def filter_by_kind(self, kind: str | None, with_judgments: bool = False) -> Self:
        """Return the events of `kind`, or of all kinds if `kind` is empty.

        In the latter case, judgment events are included only if `with_judgments` is true.
        """
        if with_judgments and not kind:
            return self
        actions_by_kind = self.get_actions_by_kind()
        kinds = (
            [kind] if kind else [name for name in actions_by_kind if name != JUDGMENT_EVENT_KIND]
        )
        # Match exact actions, because a LIKE pattern would not use the index.
        return self.filter(
            action__in=[action for name in kinds for action in actions_by_kind.get(name, [])]
        )


class AuditEvent(models.Model):
    campaign = models.ForeignKey("Campaign", models.SET_NULL, null=True, related_name="events")
    # Null if a management command made the change.
    actor = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=60)
    subject = models.TextField()
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    at = models.DateTimeField(auto_now_add=True)

    objects = AuditEventQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["campaign", "action"])]
