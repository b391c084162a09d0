"""The length limits and judging settings of a task of generated answers."""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _

from campaign.models import Task
from campaign.storage.files import load_table
from campaign.track_types import TaskSetting
from runs.models import Run
lazy from cranfield.rag.validation import compute_answer_lengths

TASK_SETTINGS = {
    "max_words": TaskSetting(
        _("Words per answer"),
        _("The most that an answer may have. TREC RAG allows 400. Left empty, there is no limit."),
    ),
    "max_characters": TaskSetting(
        _("Characters per answer"),
        _("For languages without spaces between words. Left empty, there is no limit."),
    ),
    "judged_citations": TaskSetting(
        _("Judged citations per sentence"),
        _("A sentence's first citations are judged and scored. After raising this, pool again."),
        default=1,
    ),
}


@dataclass(frozen=True)
class RagTaskSettings:
    max_words: int | None
    max_characters: int | None
    judged_citations: int


def get_task_settings(task: Task) -> RagTaskSettings:
    values: dict[str, Any] = task.get_type_settings()
    return RagTaskSettings(**values)


def validate_limits_against_runs(task: Task) -> None:
    """Raise ValidationError if a limit of `task` is lowered below an accepted answer's size.

    Answers are not truncated for scoring, so earlier, longer ones would have an advantage.
    """
    if (stored_task := Task.objects.filter(pk=task.pk).first()) is None:
        return
    stored_limits = _get_limits(stored_task)
    lowered_limits = {
        name: limit
        for name, limit in _get_limits(task).items()
        if name not in stored_limits or limit < stored_limits[name]
    }
    for run in Run.objects.active().filter(task=task) if lowered_limits else ():
        table = load_table(run.ranking, ["topic", "text", "citation_index", "rank"])
        lengths = compute_answer_lengths(table)
        sizes = {
            "depth": table["rank"].drop_nulls(),
            "max_words": lengths["words"],
            "max_characters": lengths["characters"],
        }
        for name, limit in lowered_limits.items():
            if (size := max(sizes[name], default=0)) > limit:
                reason = _(
                    "An answer of the accepted run “%(run)s” has %(size)d, more than %(limit)d. "
                    "Have the run withdrawn first."
                )
                raise ValidationError({name: reason % {"run": run, "size": size, "limit": limit}})


def _get_limits(task: Task) -> dict[str, int]:
    values = task.get_type_settings() | {"depth": task.depth}
    names = ["depth", "max_words", "max_characters"]
    return {name: limit for name in names if (limit := values[name])}
