"""Formatting of an audit event as a sentence and a list of old and new values."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from django.apps import apps
from django.db.models import Field
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from campaign.audit.topic_diffs import DIFF_DETAIL_KEYS
from campaign.common.time_zones import format_datetime
from campaign.models import AuditEvent

# Other actions use DEFAULT_ACTION_TEMPLATE: "task.changed" becomes "changed the task".
ACTION_TEMPLATES = {
    "account.created": _("%(actor)s created an account."),
    "account.made_administrator": _("%(actor)s made %(subject)s a site administrator."),
    "account.password_changed": _("%(actor)s changed their password."),
    "account.password_reset": _("%(actor)s chose a new password through a reset link."),
    "account.provider_connected": _("%(actor)s connected a sign-in provider."),
    "account.provider_disconnected": _("%(actor)s disconnected a sign-in provider."),
    "account.reset_link_made": _("%(actor)s made a password reset link for %(subject)s."),
    "account.sign_in_link_made": _("%(actor)s made a sign-in link for %(subject)s."),
    "agreement.accepted": _("%(actor)s accepted %(subject)s of the data-use agreement."),
    "agreement.changed": _("%(actor)s wrote %(subject)s of the data-use agreement."),
    "agreement.withdrawn": _("%(actor)s withdrew the data-use agreement."),
    "answers.changed": _("%(actor)s changed the known answers of question %(subject)s."),
    "answers.imported": _("%(actor)s imported known answers into “%(subject)s”."),
    "assignment.created": _("%(actor)s assigned topic %(subject)s."),
    "assignment.done": _("%(actor)s finished the assignment of topic %(subject)s."),
    "assignment.ended": _("%(actor)s ended the assignment of topic %(subject)s."),
    "campaign.copied": _("%(actor)s copied the campaign as “%(subject)s”."),
    "campaign.copied_from": _("%(actor)s copied this campaign from “%(subject)s”."),
    "campaign.training_copied": _("%(actor)s copied training data from “%(subject)s”."),
    "campaign.training_copied_to": _("%(actor)s copied topics and qrels to “%(subject)s”."),
    "campaign.exported": _("%(actor)s exported the campaign."),
    "baselines.requested": _("%(actor)s asked for baselines for “%(subject)s”."),
    "documents.replaced": _("%(actor)s replaced documents of “%(subject)s”."),
    "candidates.removed": _("%(actor)s removed the candidate run of “%(subject)s”."),
    "candidates.set": _("%(actor)s set the candidate run of “%(subject)s”."),
    "id_mapping.changed": _("%(actor)s changed the id mapping of “%(subject)s”."),
    "documents.imported": _("%(actor)s imported documents into “%(subject)s”."),
    "documents.queued": _("%(actor)s started an import of documents into “%(subject)s”."),
    "extension.granted": _("%(actor)s extended the deadline for %(subject)s."),
    "extension.revoked": _("%(actor)s took back the extension for %(subject)s."),
    "fusion.requested": _("%(actor)s asked for runs to be combined for “%(subject)s”."),
    "invitation.accepted": _("%(actor)s accepted the invitation for %(subject)s."),
    "invitation.made": _("%(actor)s invited %(subject)s."),
    "invitation.renewed": _("%(actor)s renewed the invitation for %(subject)s."),
    "invitation.revoked": _("%(actor)s revoked the invitation for %(subject)s."),
    "judgment.saved": _("%(actor)s judged documents for %(subject)s."),
    "judgments.withdrawn": _("%(actor)s withdrew the imported judgments “%(subject)s”."),
    "labelling.requested": _("%(actor)s asked for model labels from “%(subject)s”."),
    "labelling_permissions.changed": _("%(actor)s changed what “%(subject)s” may send to a model."),
    "nugget.added": _("%(actor)s added a nugget to “%(subject)s”."),
    "nugget.changed": _("%(actor)s changed a nugget of “%(subject)s”."),
    "nugget.deleted": _("%(actor)s deleted a nugget of “%(subject)s”."),
    "nuggets.accepted": _("%(actor)s accepted a model's nuggets for “%(subject)s”."),
    "nuggets.documents_set": _("%(actor)s set the relevant documents of “%(subject)s”."),
    "nuggets.drafted": _("%(actor)s added a model's drafts of nuggets to “%(subject)s”."),
    "nuggets.drafts_requested": _("%(actor)s asked a model for nuggets for “%(subject)s”."),
    "nuggets.imported": _("%(actor)s imported nuggets into “%(subject)s”."),
    "nuggets.writers_assigned": _("%(actor)s assigned nugget writers in “%(subject)s”."),
    "pool.built": _("%(actor)s built the pool of “%(subject)s”."),
    "pool.budget_added": _("%(actor)s added to the judging budget of “%(subject)s”."),
    "pool.completed": _("%(actor)s completed the pool of “%(subject)s”."),
    "pool.completion_requested": _(
        "%(actor)s asked for the pool of “%(subject)s” to be completed."
    ),
    "pool.resumed": _("%(actor)s resumed adaptive judging of “%(subject)s”."),
    "pool.stopped": _("%(actor)s stopped adaptive judging of “%(subject)s”."),
    "pool.changed": _("%(actor)s changed the pool of “%(subject)s”."),
    "pool.extended": _("%(actor)s found a document for topic %(subject)s, and pooled it."),
    "pool.requested": _("%(actor)s asked for the pool of “%(subject)s” to be built."),
    "qrels.compared": _("%(actor)s compared “%(subject)s” under two sets of judgments."),
    "qrels.frozen": _("%(actor)s froze “%(subject)s”."),
    "role.changed": _("%(actor)s changed the role of %(subject)s."),
    "role.ended": _("%(actor)s removed %(subject)s."),
    "role.granted": _("%(actor)s added %(subject)s."),
    "role.left": _("%(actor)s stopped being %(subject)s."),
    "role.overlapped": _("%(subject)s is also on a team."),
    "role.taken": _("%(actor)s became %(subject)s."),
    "run.withdrawn": _("%(actor)s withdrew the run “%(subject)s”."),
    "questions.typed": _("%(actor)s set the types of questions in “%(subject)s”."),
    "topic.commented": _("%(actor)s commented on topic %(subject)s."),
    "topic.image_removed": _("%(actor)s removed an image from topic %(subject)s."),
    "topic.images_added": _("%(actor)s added images to topic %(subject)s."),
    "topics.imported": _("%(actor)s imported topics into “%(subject)s”."),
    "topics.translations_confirmed": _("%(actor)s confirmed stale translations in “%(subject)s”."),
    "topics.texts_deleted": _("%(actor)s deleted topic texts in “%(subject)s”."),
}
DEFAULT_ACTION_TEMPLATE = _("%(actor)s %(verb)s the %(noun)s “%(subject)s”.")
DETAIL_LABELS = {"email": _("E-mail address"), "sha256": "SHA-256"}
# The labels of details whose keys would be ambiguous, by action.
ACTION_DETAIL_LABELS = {
    "topics.imported": {
        "topics": _("New topics"),
        "texts": _("New texts"),
        "added_topics": _("Ids of new topics"),
        "added_texts": _("Ids of new texts"),
        "stale_translations": _("Translations that became stale"),
        "confirmed_translations": _("Stale translations confirmed"),
    }
}
ISO_DATETIME_PATTERN = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


@dataclass(frozen=True)
class AuditEventDetail:
    """One formatted detail of an event. `old` is None if there was no previous value."""

    label: str
    old: str | None
    new: str

    @property
    def is_long(self) -> bool:
        return len(self.old or "") + len(self.new) > 200


@cache
def _get_model_options() -> dict[str | None, Any]:
    return {model._meta.model_name: model._meta for model in apps.get_models()}


def get_kind_label(kind: str) -> str:
    """Return the label of `kind`, the prefix of an action, which is often a model name."""
    model_options = _get_model_options().get(kind)
    return str(model_options.verbose_name) if model_options else kind.replace("_", " ")


def format_event_sentence(event: AuditEvent) -> str:
    kind, _dot, verb = event.action.partition(".")
    return ACTION_TEMPLATES.get(event.action, DEFAULT_ACTION_TEMPLATE) % {
        "actor": event.actor or _("A command on the server"),
        "verb": verb.replace("_", " "),
        "noun": get_kind_label(kind),
        "subject": event.subject,
    }


def format_event_details(
    event: AuditEvent, zone_name: str, max_list_length: int | None = None
) -> list[AuditEventDetail]:
    """Format the details that are not part of a topic diff, with longer lists cut short."""
    kind, _dot, verb = event.action.partition(".")
    model_options = _get_model_options().get(kind)
    fields = {field.name: field for field in model_options.fields} if model_options else {}
    labels = DETAIL_LABELS | ACTION_DETAIL_LABELS.get(event.action, {})
    details = []
    for name, value in event.details.items():
        if name in DIFF_DETAIL_KEYS.get(event.action, ()):
            continue
        field = fields.get(name)
        is_change = _is_change(value, verb)
        old, new = value if is_change else (None, value)
        if not is_change and isinstance(new, list) and len(new) > (max_list_length or len(new)):
            new = [*new[:max_list_length], "…"]
        is_initial = not is_change or (old is None and verb == "created")
        # Skip empty initial values, and a new row's foreign keys, which are only numeric ids.
        if is_initial and (
            new in (None, "", [], {}) or (is_change and field and field.is_relation)
        ):
            continue
        label = field.verbose_name if field else labels.get(name, name.replace("_", " "))
        old_text = None if is_initial else _format_value(old, field, zone_name)
        details.append(
            AuditEventDetail(capfirst(str(label)), old_text, _format_value(new, field, zone_name))
        )
    return details


def _is_change(value: Any, verb: str) -> bool:
    """Return whether `value` is an [old, new] pair rather than an ordinary two-item list."""
    if not (isinstance(value, list) and len(value) == 2):
        return False
    return (
        verb == "changed"
        or None in value
        or all(ISO_DATETIME_PATTERN.fullmatch(str(item)) for item in value)
    )


def _format_value(value: Any, field: Field | None, zone_name: str) -> str:
    if value in (None, "", [], {}):
        return str(_("none"))
    if isinstance(value, bool):
        return str(_("yes") if value else _("no"))
    if isinstance(value, list):
        return ", ".join(_format_value(item, field, zone_name) for item in value)
    if isinstance(value, dict):
        return ", ".join(
            f"{key}: {_format_value(item, None, zone_name)}" for key, item in value.items()
        )
    if ISO_DATETIME_PATTERN.fullmatch(str(value)):
        # User-supplied text may match the pattern without being a valid datetime.
        with suppress(ValueError, OverflowError):
            return format_datetime(datetime.fromisoformat(value), zone_name)
    return str(dict(field.flatchoices).get(value, value) if field else value)
