"""Naming, reading and validating the runs given to `poolhouse eval` and `evaluate`."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any

from cranfield.diagnostics import Report
from cranfield.formats.argument_conversion import SOURCE_TYPES, coerce_run
from cranfield.formats.files import get_source_name
from cranfield.formats.runs import Run
from cranfield.id_mapping import IdMapping
from cranfield.measures.join import JudgedRun, QrelsMatcher
from cranfield.parallel import map_in_threads
from cranfield.rankings import RankedLists
from cranfield.validation import report_nothing_judged, report_topic_mismatches


def assign_run_names(runs: Iterable[Any]) -> dict[str, Any]:
    """Key `runs` by file name, or by path if names collide. Unnamed runs are run1, run2, ..."""
    by_path = {}
    for number, run in enumerate(runs, start=1):
        if isinstance(run, Run):
            path = run.report.file
        else:
            path = get_source_name(run) if isinstance(run, SOURCE_TYPES) else f"run{number}"
        if path in by_path and not isinstance(run, str | os.PathLike):
            path = f"{path} ({number})"
        by_path[path] = run
    name_counts = Counter(PurePath(path).name for path in by_path)
    return {
        PurePath(path).name if name_counts[PurePath(path).name] == 1 else path: run
        for path, run in by_path.items()
    }


def read_and_match_runs(
    matcher: QrelsMatcher,
    runs: Mapping[str, Any],
    on_read: Callable[[str, str, Report], None],
    encoding: str | None = None,
    mapping: IdMapping | None = None,
) -> Iterator[tuple[str, JudgedRun]]:
    """Read and match `runs` in parallel. Call `on_read(name, tag, report)` for each in order."""

    def read_and_match(name: str) -> tuple[str, str, Report, JudgedRun]:
        run = coerce_run(runs[name], name, encoding)
        report_topic_mismatches(run, matcher.topic_indexes, "qrels")
        run.report.raise_errors()
        lists = mapping.map_lists(run.lists) if mapping else run.lists
        judged_run = matcher.match_run(run.report.file, lists)
        # `judged_run` omits the judged documents that rank below the depth.
        if not len(judged_run.pooled.rank) and not _has_judged_document(matcher, lists):
            report_nothing_judged(run.report, lists.documents[0])
        return name, run.tag, run.report, judged_run

    for name, tag, report, judged_run in map_in_threads(read_and_match, runs):
        on_read(name, tag, report)
        yield name, judged_run


def _has_judged_document(matcher: QrelsMatcher, lists: RankedLists) -> bool:
    judged_rows, _ = matcher.index.find_documents(lists.keys, lists.documents)
    return len(judged_rows) > 0
