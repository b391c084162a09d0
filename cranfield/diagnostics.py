"""Errors and warnings about an input file, grouped by kind and serializable as JSON."""

from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    import polars as pl

    from cranfield.formats.problem_tables import OccurrenceCollector

Severity = Literal["error", "warning"]

MAX_EXAMPLES = 5

# Set by `collect_occurrences`.
active_collector: ContextVar[OccurrenceCollector | None] = ContextVar("collector", default=None)


def escape_unprintable(text: str) -> str:
    """Escape the unprintable characters of `text`, so that it is safe to print and to store."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in text
    )


@dataclass(frozen=True)
class Example:
    """One occurrence of a problem. `line` is 1-based, or None if it concerns the whole file."""

    line: int | None
    reason: str


@dataclass
class Problem:
    """The count of one kind of problem, with its first MAX_EXAMPLES occurrences."""

    kind: str
    severity: Severity
    remedy: str
    count: int = 0
    examples: list[Example] = field(default_factory=list)


@dataclass
class Report:
    """The problems of one file. An error rejects the file; a warning does not."""

    file: str
    problems: list[Problem] = field(default_factory=list)

    def add(
        self,
        kind: str,
        severity: Severity,
        remedy: str,
        examples: Iterable[Example],
        count: int,
        all_rows: pl.DataFrame | None = None,
    ) -> None:
        """Record `count` more occurrences of a kind, of which `examples` are the first.

        The active collector gets `all_rows`, with the columns line and reason, or else `examples`.
        """
        problem = next((existing for existing in self.problems if existing.kind == kind), None)
        if problem is None:
            problem = Problem(kind, severity, remedy)
            self.problems.append(problem)
        problem.count += count
        collector, free_count = active_collector.get(), MAX_EXAMPLES - len(problem.examples)
        escaped_examples = [
            Example(example.line, escape_unprintable(example.reason))
            for example in islice(examples, None if collector else free_count)
        ]
        problem.examples += escaped_examples[:free_count]
        if collector and all_rows is not None:
            collector.add_rows(problem, all_rows)
        elif collector:
            collector.add_examples(problem, escaped_examples)

    def error(self, kind: str, reason: str, remedy: str, line: int | None = None) -> None:
        self.add(kind, "error", remedy, [Example(line, reason)], 1)

    def warn(self, kind: str, reason: str, remedy: str, line: int | None = None) -> None:
        self.add(kind, "warning", remedy, [Example(line, reason)], 1)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def warnings(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "warning"]

    def raise_errors(self) -> None:
        if self.errors:
            raise InputError(self)

    def lines(self) -> list[str]:
        """Format the report as `FILE:LINE: reason. Remedy.` lines, errors first."""
        lines = []
        for problem in self.errors + self.warnings:
            label = "warning: " if problem.severity == "warning" else ""
            for index, example in enumerate(problem.examples):
                location = self.file if example.line is None else f"{self.file}:{example.line}"
                remedy = problem.remedy if index == 0 else ""
                lines.append(f"{location}: {label}{example.reason}. {remedy}".rstrip())
            if (omitted_count := problem.count - len(problem.examples)) > 0:
                lines.append(
                    f"{self.file}: {label}{omitted_count:,} more of this kind ({problem.kind})."
                )
        return lines

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        problems = [
            Problem(
                **{**problem, "examples": [Example(**example) for example in problem["examples"]]}
            )
            for problem in data["problems"]
        ]
        return cls(data["file"], problems)


class InputError(ValueError):
    """An input file was rejected. `report` has each problem's line, reason and remedy."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return "\n".join(self.report.lines())


def build_input_error(
    file: str, kind: str, reason: str, remedy: str, line: int | None = None
) -> InputError:
    """Return an InputError for a single problem that prevents further reading."""
    report = Report(file)
    report.error(kind, reason, remedy, line)
    return InputError(report)
