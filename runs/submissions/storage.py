"""Storage functions shared by uploaded and generated runs."""

from typing import Any

import polars as pl
from django.db.models import F, QuerySet

from campaign.common.prepared_queries import prepare_query
from campaign.models import Task, Team
from campaign.storage.files import save_table
from cranfield.normalization import RANKING_SCHEMA
from runs.models import Run

# Rescoring reads every ranking, and LZ4 decodes in about half the time of the default, Zstandard.
PARQUET_OPTIONS: dict[str, Any] = {"compression": "lz4", "statistics": False}


def store_ranking(ranking: pl.DataFrame) -> str:
    return save_table(
        "rankings", ranking.select(list(RANKING_SCHEMA)).cast(RANKING_SCHEMA), **PARQUET_OPTIONS
    )


@prepare_query
def select_team_runs(task_id: int, team_id: int) -> QuerySet[Any, Any]:
    """Return `pk`, `name`, `priority` and `sha256` of the team's active runs, oldest first."""
    runs = Run.objects.active().filter(task=task_id, team=team_id)
    return runs.annotate(sha256=F("submission__sha256")).values_list(
        "pk", "name", "priority", "sha256", named=True
    )


def get_next_priority(task: Task, team: Team) -> int:
    return max((run.priority for run in select_team_runs(task.pk, team.pk)), default=0) + 1
