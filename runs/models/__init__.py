from runs.models.estimates import PinnedEstimates
from runs.models.exports import Export
from runs.models.releases import Release, ReleasedRun
from runs.models.retrieval import Dictionary, Recipe, StoredIndex
from runs.models.scores import Score, ScoreSheet, Scoring
from runs.models.submissions import Entry, Run, Submission

__all__ = [
    "Dictionary",
    "Entry",
    "Export",
    "PinnedEstimates",
    "Recipe",
    "Release",
    "ReleasedRun",
    "Run",
    "Score",
    "ScoreSheet",
    "Scoring",
    "StoredIndex",
    "Submission",
]
