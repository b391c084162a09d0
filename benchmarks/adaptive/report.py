"""Markdown tables whose cells can be marked as missing a target."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class Table:
    title: str
    header: Sequence[str]
    rows: list[Sequence[str]] = field(default_factory=list)
    miss_count: int = 0

    def mark_target(self, text: str, is_met: bool) -> str:
        """Return `text`, in bold and counted as a miss unless `is_met`."""
        self.miss_count += not is_met
        return text if is_met else f"**{text}**"

    def format(self) -> str:
        lines = [f"| {' | '.join(row)} |" for row in (self.header, *self.rows)]
        lines.insert(1, "|---" * len(self.header) + "|")
        return "\n".join([f"{self.title}\n", *lines, ""])
