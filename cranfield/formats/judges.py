"""Qrels of a file that has a column of grades for each judge."""

from typing import TYPE_CHECKING

from cranfield.diagnostics import InputError, Report

if TYPE_CHECKING:
    from cranfield.formats.qrels import Qrels


class SeveralJudgesError(InputError):
    """The file has several judges, and none was chosen. `qrels_by_judge` has all their grades."""

    def __init__(self, report: Report, qrels_by_judge: dict[str, Qrels] | None = None) -> None:
        super().__init__(report)
        self.qrels_by_judge = qrels_by_judge or {}


def select_judge(qrels_by_judge: dict[str, Qrels], judge: str | None, file: str) -> Qrels:
    """Return the qrels of `judge`, or of the only judge if it is None. Raises InputError."""
    if judge is None and len(qrels_by_judge) == 1:
        [(judge, qrels)] = qrels_by_judge.items()
        if judge:
            reason = f"the column {judge} was read as a judge's grades"
            qrels.report.warn("one judge", reason, "Name it rating to confirm this.")
        return qrels
    if judge in qrels_by_judge:
        return qrels_by_judge[judge]
    report, names = Report(file), ", ".join(filter(None, qrels_by_judge))
    if judge is not None:
        remedy = f"Choose one of {names}." if names else "It has no columns of judges."
        report.error("unknown judge", f"has no judge {judge}", remedy)
        raise InputError(report)
    remedy = "Choose one, as in: poolhouse convert qrels FILE --judge NAME."
    report.error("several judges", f"has a column for each of the judges {names}", remedy)
    raise SeveralJudgesError(report, qrels_by_judge)
