from assessments.models import topic_versions  # noqa: F401  Connects its migration receivers.
from assessments.models.adaptive import AdaptivePlan, AdaptiveRound
from assessments.models.judgment_imports import JudgmentImport
from assessments.models.judgments import Judgment
from assessments.models.labelling import Labelling, LabellingPermission, ModelReply
from assessments.models.pools import Assignment, Pool, PoolBuild, PoolItem, Seat
from assessments.models.round_estimates import RoundEstimate

__all__ = [
    "AdaptivePlan",
    "AdaptiveRound",
    "Assignment",
    "Judgment",
    "JudgmentImport",
    "Labelling",
    "LabellingPermission",
    "ModelReply",
    "Pool",
    "PoolBuild",
    "PoolItem",
    "RoundEstimate",
    "Seat",
]
