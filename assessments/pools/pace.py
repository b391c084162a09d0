"""The time that one judgment takes, for conversions between judgments and hours."""

from typing import NamedTuple

from assessments.judgments.precedence import Precedence
from assessments.progress.counts import get_pool_statistics
from assessments.progress.timing import DEFAULT_SECONDS_PER_JUDGMENT, sum_judging_times
from campaign.models import Split, Track


class Pace(NamedTuple):
    seconds_each: float
    # "given", "measured" or "default".
    source: str

    def to_hours(self, judgment_count: float) -> float:
        return judgment_count * self.seconds_each / 3600

    def to_judgments(self, hours: float) -> int:
        # Rounding first keeps a float such as 11.999999999999998 from losing a judgment.
        return int(round(hours * 3600 / self.seconds_each, 6))


def get_pace(track: Track, fallback_seconds: float | None = None) -> Pace:
    """Return the pace of the track's human assessors, else `fallback_seconds`, else the default."""
    model_ids = Precedence.load(track.campaign).model_ids
    measured_seconds = sum_judging_times(
        stats.judging_time
        for split in Split
        for stats in get_pool_statistics(track, split).assessor_stats
        if stats.assessor not in model_ids
    ).measured_seconds
    if measured_seconds:
        return Pace(measured_seconds, "measured")
    if fallback_seconds:
        return Pace(fallback_seconds, "given")
    return Pace(DEFAULT_SECONDS_PER_JUDGMENT, "default")
