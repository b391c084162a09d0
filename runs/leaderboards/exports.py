"""Export of a leaderboard's table in each format, and of its qrels."""

import csv
import json
import re
from collections.abc import Callable
from dataclasses import astuple
from io import BytesIO, StringIO
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
lazy from openpyxl import Workbook
lazy from openpyxl.styles import Font

from campaign.common.csv_export import format_spreadsheet_csv
from campaign.common.number_formats import format_score
from runs.leaderboards.estimates import LeaderboardEstimates
from runs.leaderboards.leaderboard import Leaderboard
from runs.leaderboards.markup import format_latex_table, format_markdown_table
from runs.leaderboards.rows import LeaderboardRow
from runs.leaderboards.statistics import LeaderboardStatistics
from runs.models import Scoring
from runs.track_types import get_scorer

# Characters that XML, and therefore xlsx, cannot represent.
INVALID_XML_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _get_estimate_columns(
    estimates: LeaderboardEstimates, row: LeaderboardRow | None
) -> dict[str, float | None]:
    """Return each measure's estimate and bounds by column name. None means no estimate."""
    row_estimate = estimates.get_row_estimate(row) if row else None
    columns: dict[str, float | None] = {}
    for name in estimates.measure_names:
        values = astuple(row_estimate.scores[name]) if row_estimate else (None, None, None)
        labels = f"estimated {name}", f"estimated {name} low", f"estimated {name} high"
        columns.update(zip(labels, values, strict=True))
    return columns


def format_leaderboard_tsv(
    leaderboard: Leaderboard, estimates: LeaderboardEstimates | None = None
) -> str:
    output = StringIO()
    writer = csv.writer(output, delimiter="\t", lineterminator="\n")
    estimate_names = _get_estimate_columns(estimates, None) if estimates else {}
    writer.writerow(["run", "team", *leaderboard.measure_names, *estimate_names])
    for row in estimates.sort_rows(leaderboard.rows) if estimates else leaderboard.rows:
        cells = {cell.measure: "" if cell.value is None else cell.text for cell in row.cells}
        texts = [cells[name] for name in leaderboard.measure_names]
        if estimates:
            values = _get_estimate_columns(estimates, row).values()
            texts += ["" if value is None else format_score(value) for value in values]
        writer.writerow([row.name, row.team, *texts])
    return output.getvalue()


def build_records(statistics: LeaderboardStatistics) -> list[dict[str, Any]]:
    """Return one record per row, unrounded. Each names the qrels version, as CSV has no notes."""
    leaderboard, scoring = statistics.leaderboard, statistics.leaderboard.scoring
    assert scoring
    records = []
    for row_statistics in statistics.lines:
        row, order = row_statistics.row, leaderboard.order.name
        record: dict[str, Any] = {"rank": row.rank, "run": row.name, "team": row.team}
        record |= {cell.measure: cell.value for cell in row.cells}
        record |= {
            f"{order} low": row_statistics.low,
            f"{order} high": row_statistics.high,
            "judged": row.judged,
        }
        record |= {
            "p_against_best": row_statistics.p,
            "differs_from_best": row_statistics.differs_from_best,
        }
        if statistics.reference:
            record["percent_of_monolingual"] = row_statistics.percent_of_monolingual
            record["is_unevenly_judged"] = row_statistics.is_unevenly_judged
        for names in statistics.languages.values():
            record |= {name: row.means[name] for name in names.values()}
        attribute_names = (
            "topic_language",
            "topic_fields",
            "construction",
            "origin",
            "is_pooled",
            "is_late",
        )
        record |= {name: getattr(row, name) for name in attribute_names}
        record |= {"qrels_version": scoring.version.number, "topics": scoring.topics}
        if models := scoring.version.model_sources:
            record["model_labelled"] = ", ".join(models)
        if leaderboard.sample_estimates:
            record["sample_estimates"] = ", ".join(leaderboard.sample_estimates)
        if scoring.version.is_adaptive:
            record["is_adaptive"] = True
        if estimates := statistics.estimates:
            estimate = row_statistics.estimate
            record |= _get_estimate_columns(estimates, row)
            record["estimated_rank"] = estimate and estimate.rank
            record["estimated_p_beats_next"] = estimate and estimate.win_probability
            record["estimated_topics"] = estimates.pinned.topic_count
            if models := estimates.pinned.model_sources:
                record["estimates_use_model"] = ", ".join(models)
        records.append(record)
    return records


def _build_header_and_rows(statistics: LeaderboardStatistics) -> tuple[list[str], list[list[Any]]]:
    rows = build_records(statistics)
    header = (
        list(rows[0]) if rows else ["rank", "run", "team", *statistics.leaderboard.measure_names]
    )
    return header, [list(row.values()) for row in rows]


def _format_json(statistics: LeaderboardStatistics) -> str:
    table = {
        "task": statistics.leaderboard.task.slug,
        "notes": statistics.notes,
        "rows": build_records(statistics),
    }
    return json.dumps(table, ensure_ascii=False, indent=1) + "\n"


def _build_xlsx(statistics: LeaderboardStatistics) -> bytes:
    header, rows = _build_header_and_rows(statistics)
    workbook = Workbook()
    workbook.remove(workbook.worksheets[0])
    notes = [[note] for note in (statistics.leaderboard.task.title, *statistics.notes)]
    for title, grid in (("Leaderboard", [header, *rows]), ("Notes", notes)):
        sheet = workbook.create_sheet(title)
        for row_number, values in enumerate(grid, start=1):
            for column, value in enumerate(values, start=1):
                cell = sheet.cell(row_number, column)
                cell.value = INVALID_XML_PATTERN.sub("", value) if isinstance(value, str) else value
                if isinstance(value, str):
                    # Otherwise openpyxl stores =1+1 as a formula, and #N/A as an error.
                    cell.data_type, cell.quotePrefix = "s", True
                elif isinstance(value, float):
                    cell.number_format = "0.0000"
        for cell, texts in zip(sheet[1], zip(*grid, strict=True), strict=True):
            cell.font = Font(bold=True)
            max_length = max(len(text) for text in texts if isinstance(text, str))
            sheet.column_dimensions[cell.column_letter].width = min(max(max_length + 2, 9), 60)
    workbook["Leaderboard"].freeze_panes = "C2"
    output = BytesIO()
    workbook.save(output)
    return output.getvalue()


class ExportFormat(NamedTuple):
    label: str
    content_type: str
    write: Callable[[LeaderboardStatistics], str | bytes]


EXPORT_FORMATS = {
    "csv": ExportFormat(
        "CSV",
        "text/csv; charset=utf-8",
        lambda statistics: format_spreadsheet_csv(*_build_header_and_rows(statistics)),
    ),
    "xlsx": ExportFormat(
        "xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _build_xlsx
    ),
    "json": ExportFormat("JSON", "application/json", _format_json),
    "md": ExportFormat("Markdown", "text/markdown; charset=utf-8", format_markdown_table),
    "tex": ExportFormat("LaTeX", "application/x-tex; charset=utf-8", format_latex_table),
}


def export_leaderboard(statistics: LeaderboardStatistics, suffix: str) -> tuple[bytes, str, str]:
    """Return the (content, file name, content type) of the table in the format `suffix`.

    Raises ValidationError if any run is unscored.
    """
    leaderboard, export_format = statistics.leaderboard, EXPORT_FORMATS[suffix]
    if leaderboard.scoring is None or not leaderboard.is_complete:
        raise ValidationError(_("Some runs are not scored yet, so the table would lack them."))
    version = leaderboard.scoring.version
    version_label = (
        f"release-{leaderboard.release.number}"
        if leaderboard.release
        else f"qrels-v{version.number}"
    )
    model_suffix = "-model-labelled" if version.model_sources else ""
    content = export_format.write(statistics)
    return (
        content.encode() if isinstance(content, str) else content,
        f"{leaderboard.task.slug}-{version_label}{model_suffix}.{suffix}",
        export_format.content_type,
    )


def export_task_qrels(scoring: Scoring) -> tuple[bytes, str]:
    """Return the (content, file name) of the task's qrels in its track type's format."""
    content = get_scorer(scoring.task.track).write_scoring_qrels(scoring)
    return content, scoring.version.build_file_name(scoring.task.slug)
