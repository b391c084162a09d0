"""The rows of the speed table: timings, their ratios, and the targets of those ratios."""

from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.checkouts import BASELINE_COMMIT
from benchmarks.timing import Timing

COLUMN_NAMES = [
    "Work",
    "Poolhouse",
    BASELINE_COMMIT,
    f"Against {BASELINE_COMMIT}",
    "Reference",
    "Against the reference",
    "Verdict",
]


class VersionTimings(NamedTuple):
    current: Timing
    baseline: Timing


@dataclass(frozen=True)
class Ratio:
    """A ratio and its targets. Higher is better unless `is_upper_bound` is set."""

    value: float
    required: float | None = None
    goal: float | None = None
    is_upper_bound: bool = False
    unit: str = ""

    def meets_target(self, target: float | None) -> bool:
        return target is None or (
            self.value <= target if self.is_upper_bound else self.value >= target
        )

    def __str__(self) -> str:
        bound = "≤ " if self.is_upper_bound else ""
        targets = [
            f"{label} {bound}{target:.3g}x"
            for label, target in (("must", self.required), ("aim", self.goal))
            if target
        ]
        text = f"{self.value:.2f}x {self.unit}".strip()
        return f"{text} ({', '.join(targets)})" if targets else text


def compare_wall_time(
    timing: Timing, other: Timing, required: float | None = None, goal: float | None = None
) -> Ratio:
    return Ratio(other.seconds / timing.seconds, required, goal, unit="as fast")


@dataclass(frozen=True)
class Row:
    """One workload, compared with the baseline commit, with a reference such as a peer, or both."""

    workload: str
    timing: Timing
    baseline_timing: Timing | None = None
    baseline_ratio: Ratio | None = None
    reference_text: str = ""
    reference_ratio: Ratio | None = None

    @property
    def ratios(self) -> list[Ratio]:
        return [ratio for ratio in (self.baseline_ratio, self.reference_ratio) if ratio]

    @property
    def is_missed(self) -> bool:
        return not all(ratio.meets_target(ratio.required) for ratio in self.ratios)

    def format_cells(self) -> list[str]:
        goals = [ratio.meets_target(ratio.goal) for ratio in self.ratios if ratio.goal]
        verdict = "reached" if any(ratio.required for ratio in self.ratios) else ""
        if self.is_missed:
            verdict = "MISSED"
        elif goals and all(goals):
            verdict = "aim reached"
        cells = self.timing, self.baseline_timing, self.baseline_ratio, self.reference_text
        return [
            self.workload,
            *(str(cell or "") for cell in (*cells, self.reference_ratio)),
            verdict,
        ]


def build_row(
    workload: str,
    timings: VersionTimings,
    peer: str = "",
    peer_timing: Timing | None = None,
    *,
    peer_targets: tuple[float | None, ...] = (),
    baseline_targets: tuple[float | None, ...] = (),
) -> Row:
    """Return a row of wall time ratios. Targets are the required ratio, and then the goal."""
    return Row(
        workload,
        *timings,
        compare_wall_time(*timings, *baseline_targets),
        f"{peer} {peer_timing}" if peer_timing else "",
        peer_timing and compare_wall_time(timings.current, peer_timing, *peer_targets),
    )


def build_bound_row(
    workload: str, timing: Timing, reference_text: str, value: float, *targets: float
) -> Row:
    """Return a row whose ratio `value` to a reference must not exceed `targets`."""
    ratio = Ratio(value, *targets, is_upper_bound=True)
    return Row(workload, timing, reference_text=reference_text, reference_ratio=ratio)
