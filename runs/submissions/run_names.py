"""Run names, which must be printable and unique within a team and task."""

import re
from itertools import chain, count
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaign.common.prepared_queries import prepare_query
from runs.models import Submission
from runs.submissions.storage import select_team_runs

# Control characters, line breaks, surrogates and bidirectional formatting characters.
CONTROL_CHARACTER_PATTERN = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
FILE_SUFFIX_PATTERN = re.compile(
    r"(\.(txt|trec|run|res|tsv|csv|tar|tgz|gz|bz2|xz|zst|zip))+$", re.IGNORECASE
)
# Leaves room for a numeric suffix within the 200 characters of `Run.name`.
MAX_BASE_NAME_LENGTH = 190


def strip_control_characters(text: str) -> str:
    return CONTROL_CHARACTER_PATTERN.sub("", text).strip()


@prepare_query
def _select_pending_names(task_id: int, team_id: int) -> QuerySet[Any, tuple[int, str]]:
    uploads = Submission.objects.pending_validation().filter(task=task_id, team=team_id)
    return uploads.values_list("pk", "name")


def get_used_run_names(submission: Submission) -> set[str]:
    """Return the names of the team's other runs and pending uploads, except the replaced run."""
    runs = select_team_runs(submission.task_id, submission.team_id)
    uploads = _select_pending_names(submission.task_id, submission.team_id)
    return {run.name for run in runs if run.pk != submission.replaces_id} | {
        name for pk, name in uploads if pk != submission.pk
    }


def require_unique_run_name(submission: Submission) -> None:
    if submission.name and submission.name in get_used_run_names(submission):
        reason = _("The team already has a run named “%(name)s”. Replace it, or choose another.")
        raise ValidationError({"name": reason % {"name": submission.name}})


def build_default_run_name(submission: Submission, tag: str) -> str:
    """Return `tag` if unused, else the file's stem, numbered if needed. Runs often share a tag."""
    stem = FILE_SUFFIX_PATTERN.sub("", submission.file_name)
    names = [
        name
        for candidate in (tag, stem)
        if (name := strip_control_characters(candidate[:MAX_BASE_NAME_LENGTH]))
    ] or ["run"]
    return find_unused_name(names, get_used_run_names(submission))


def find_unused_name(names: list[str], used_names: set[str]) -> str:
    """Return the first of `names` not in `used_names`, or else the last with a numeric suffix."""
    numbered_names = (f"{names[-1]}-{number}" for number in count(2))
    return next(name for name in chain(names, numbered_names) if name not in used_names)
