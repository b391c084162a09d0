"""Judging time: active seconds, judging rate, and the export of billable hours."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Q, Sum, Value
from django.db.models.functions import Least, TruncDate
from django.utils import timezone

from assessments.models import Judgment
from campaign.common.csv_export import format_spreadsheet_csv
from campaign.common.time_zones import get_time_zone
from campaign.models import Track, User

# A document that stays on screen for longer indicates a break, so its time is capped.
MAX_ACTIVE_SECONDS = 300
# Estimates use this value until MIN_TIMED_JUDGMENTS judgments have been timed.
DEFAULT_SECONDS_PER_JUDGMENT = 30
MIN_TIMED_JUDGMENTS = 20
# The expected finish date is extrapolated from the rate in this period.
RECENT_PERIOD = timedelta(days=7)
DAY = timedelta(days=1)

# Includes replaced judgments, which also took time.
ACTIVE_SECONDS = Sum(Least("seconds", Value(float(MAX_ACTIVE_SECONDS))))
GRADED = Q(is_current=True, grade__isnull=False)


@dataclass
class JudgingTime:
    """The counts and active time of a set of judgments."""

    judgments: int = 0
    # How many of `judgments` have a duration, and how many were made in RECENT_PERIOD.
    timed: int = 0
    recent: int = 0
    active_seconds: float = 0
    first_at: datetime | None = None
    last_at: datetime | None = None

    @property
    def hours(self) -> float:
        return self.active_seconds / 3600

    @property
    def seconds_each(self) -> float | None:
        return self.active_seconds / self.timed if self.timed else None

    @property
    def measured_seconds(self) -> float | None:
        """Return the seconds per judgment, or None if fewer than MIN_TIMED_JUDGMENTS are timed."""
        return self.seconds_each if self.timed >= MIN_TIMED_JUDGMENTS else None

    @property
    def daily_rate(self) -> float:
        """Return the judgments per day in RECENT_PERIOD.

        The elapsed time counts as at least one day, because nobody judges for 24 hours a day.
        """
        elapsed = timezone.now() - self.first_at if self.first_at else DAY
        return self.recent / (min(max(elapsed, DAY), RECENT_PERIOD) / DAY)


def sum_judging_times(judging_times: Iterable[JudgingTime]) -> JudgingTime:
    times = list(judging_times)
    return JudgingTime(
        sum(time.judgments for time in times),
        sum(time.timed for time in times),
        sum(time.recent for time in times),
        sum(time.active_seconds for time in times),
        min((time.first_at for time in times if time.first_at), default=None),
        max((time.last_at for time in times if time.last_at), default=None),
    )


def export_hours_csv(track: Track) -> tuple[str, str, str]:
    """Return (content, file name, content type) of a CSV of hours by assessor and day.

    Days are in the campaign's time zone.
    """
    day = TruncDate("created_at", tzinfo=get_time_zone(track.campaign.time_zone))
    rows = list(
        Judgment.objects.filter(item__topic__in=track.topics.all())
        .values_list("assessor", day)
        .annotate(judgments=Count("pk", filter=GRADED), active=ACTIVE_SECONDS)
    )
    users_by_id = User.objects.in_bulk({row[0] for row in rows})
    content = format_spreadsheet_csv(
        ["assessor", "email", "day", "judgments", "active_hours"],
        sorted(
            (users_by_id[pk].name, users_by_id[pk].email, date, judgments, round(seconds / 3600, 4))
            for pk, date, judgments, seconds in rows
        ),
    )
    return content, f"{track.slug}-hours.csv", "text/csv; charset=utf-8"
