"""Queries of the audit log for the changes that users made on the site.

They replace the load records of a campaign last loaded by Poolhouse 0.1.0, which stored none.
"""

from collections import defaultdict
from functools import cached_property

from campaign.models import AuditEvent, Campaign

SETTINGS_KINDS = ("campaign", "collection", "track", "task", "team")
LOAD_ACTIONS = [f"{kind}.created" for kind in SETTINGS_KINDS] + ["topics.imported", "run.uploaded"]


def find_campaign(slug: str) -> Campaign | None:
    """Return the campaign that has `slug`, or else the one that was last renamed from it."""
    if campaign := Campaign.objects.filter(slug=slug).first():
        return campaign
    renames = AuditEvent.objects.filter(action="campaign.changed", details__slug__0=slug)
    event = renames.exclude(campaign=None).first()
    return event.campaign if event else None


class AuditHistory:
    def __init__(self, campaign: Campaign) -> None:
        self.events = AuditEvent.objects.filter(campaign=campaign.pk or 0).order_by("pk")

    def was_loaded(self) -> bool:
        return self.events.filter(actor=None, action__in=LOAD_ACTIONS).exists()

    @cached_property
    def _subjects_by_action(self) -> dict[str, set[str]]:
        """The audit subjects by action, for events that have an actor."""
        events = self.events.exclude(actor=None).exclude(action="judgment.saved").order_by()
        subjects = defaultdict(set)
        for action, subject in events.values_list("action", "subject").distinct():
            subjects[action].add(subject)
        return dict(subjects)

    def has_action(self, *actions: str, subject: str | None = None) -> bool:
        """Return whether a person performed any of `actions`: on `subject`, if it is given."""
        subject_sets = [
            self._subjects_by_action[action]
            for action in actions
            if action in self._subjects_by_action
        ]
        return any(subject is None or subject in subjects for subjects in subject_sets)

    def has_field_change(self, kind: str, field: str) -> bool:
        """Return whether a person changed `field` of any object of this `kind`."""
        changes = self.events.filter(action=f"{kind}.changed", details__has_key=field)
        return changes.exclude(actor=None).exists()

    def follow_renames(self, kind: str, field: str, name: str) -> str:
        """Return the value of `field` now, for the object of this `kind` where it was `name`."""
        renames = self.events.filter(action=f"{kind}.changed", details__has_key=field)
        for details in renames.values_list("details", flat=True):
            old_name, new_name = details[field]
            if old_name == name or (kind == "team" and old_name.casefold() == name.casefold()):
                name = new_name
        return name
