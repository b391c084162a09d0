"""The upload form that shows a change set, and applies it when it is submitted again."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from campaign.models import Track, User
from campaign.topics.changes import (
    EXTRA_PREFIX,
    ChangeSet,
    ConfirmationRequired,
    format_text_labels,
)
from campaign.topics.imports import TopicImportReport
from campaign.views.base import render_page

MAX_LISTED_CHANGES = 500
MAX_LISTED_IDS = 50


class ChangeSetImportForm(forms.Form):
    """The form of campaign/topics/import_topics.html. Subclasses add `file` and import options."""

    preview: dict[str, Any] | None = None

    def run_import[Result](
        self, importer: Callable[..., Result], track: Track, actor: User
    ) -> Result:
        """Call `importer`. If it requires confirmation, set `preview` and raise its error."""
        options = dict(self.cleaned_data)
        confirm = self.data.get("confirm", "")
        try:
            return importer(track, options.pop("file"), **options, confirm=confirm, actor=actor)
        except ConfirmationRequired as error:
            self.preview = build_preview(error)
            raise


def build_preview(error: ConfirmationRequired) -> dict[str, Any]:
    """Return the template context of a change set, with edits made on the site listed first."""
    change_set = error.change_set
    changes = sorted(change_set.changes, key=lambda change: change.edited_by is None)
    ids_by_label = {
        _("New topics"): change_set.added_topics,
        _("New texts"): format_text_labels(change_set.added_texts),
        _("New known answers"): format_text_labels(change_set.added_keys),
        _("Translations that become stale"): format_text_labels(change_set.stale_translations),
        _("Stale translations that are confirmed"): format_text_labels(
            change_set.confirmed_translations
        ),
        _("Not in the file, and kept"): change_set.missing_topics,
    }
    field_labels = {"has_none": _("no answer")}
    return {
        "message": error.message,
        "token": error.token,
        "report": error.report,
        "lists": [(label, len(ids), format_ids(ids)) for label, ids in ids_by_label.items() if ids],
        "change_count": len(changes),
        "edit_count": sum(change.edited_by is not None for change in changes),
        "rows": [
            vars(change)
            | {"old": _format_value(change.old), "new": _format_value(change.new)}
            | {"field": field_labels.get(change.field, change.field.removeprefix(EXTRA_PREFIX))}
            for change in changes[:MAX_LISTED_CHANGES]
        ],
    }


def report_topic_import(
    request: HttpRequest, track: Track, report: TopicImportReport, next_url: str
) -> HttpResponse | str:
    """Add the import's counts as messages. Return a page of its warnings, or else `next_url`."""
    summary = _("New topics: %(topics)d. New texts: %(texts)d. Reworded texts: %(changed)d.") % {
        "topics": report.new_topics,
        "texts": report.new_texts,
        "changed": report.changed_texts,
    }
    if report.confirmed_texts:
        summary += " " + _("Stale translations confirmed: %d.") % report.confirmed_texts
    messages.success(request, summary)
    report_missing_topics(request, report.change_set)
    if not report.warnings:
        return next_url
    template = "campaign/topics/topics_imported.html"
    return render_page(request, template, track, report=report, next_url=next_url)


def report_missing_topics(request: HttpRequest, change_set: ChangeSet) -> None:
    if missing_ids := change_set.missing_topics:
        message = _("Topics that are not in the file, and were kept (%(count)d): %(ids)s")
        messages.info(
            request, message % {"count": len(missing_ids), "ids": format_ids(missing_ids)}
        )


def format_ids(ids: Sequence[str]) -> str:
    return ", ".join(ids[:MAX_LISTED_IDS]) + (", …" if len(ids) > MAX_LISTED_IDS else "")


def _format_value(value: Any) -> str:
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if isinstance(value, list):
        return "\n".join(map(_format_value, value))
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)
