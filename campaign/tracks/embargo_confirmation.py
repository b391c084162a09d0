"""Confirming a change to a task that puts other tasks' released results under embargo."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from campaign.models import Task
from campaign.tracks.constraints import find_withheld_tasks


def format_withheld_scores(task: Task, withheld_tasks: Collection[Task]) -> str:
    """Return a noun phrase for the scores of `withheld_tasks`, which `task` puts under embargo.

    A later edition's tasks are not named, because the reader may not see their campaign.
    """
    titles = [f"“{other}”" for other in withheld_tasks if other.campaign_id == task.campaign_id]
    phrases = [_("the released scores of %s") % ", ".join(sorted(titles))] if titles else []
    if len(titles) < len(withheld_tasks):
        phrases.append(_("the training scores and qrels of a later edition"))
    return _(" and ").join(phrases)


@contextmanager
def require_withholding_confirmation(task: Task, is_confirmed: bool) -> Iterator[None]:
    """Roll back the block and raise ValidationError if it withholds results unconfirmed."""
    with transaction.atomic():
        stored_task = Task.objects.filter(pk=task.pk).first()
        withheld_before = find_withheld_tasks(stored_task) if stored_task else set()
        yield
        if not is_confirmed and (newly_withheld := find_withheld_tasks(task) - withheld_before):
            reason = _(
                "This task would be open and share the judgments behind %(scores)s, which "
                "would be withheld until this task is released too. To confirm, select "
                "“Withhold the released results” (withhold_results in the API). Otherwise give "
                "this task other topics or collections."
            )
            scores = format_withheld_scores(task, newly_withheld)
            raise ValidationError({"withhold_results": reason % {"scores": scores}})
