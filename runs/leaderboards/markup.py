"""Markdown and LaTeX formatting of a leaderboard, with user-supplied text escaped."""

import re
import unicodedata
from typing import NamedTuple

from django.utils.translation import gettext as _

from runs.leaderboards.statistics import (
    SIGNIFICANCE_MARK,
    UNEVEN_JUDGING_MARK,
    LeaderboardStatistics,
)

# A LaTeX float cannot break across pages, so a longer table is split into several floats.
ROWS_PER_FLOAT = 40
LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "–": "--",
    "—": "---",
    "‘": "{`}",
    "’": "{'}",
    "“": "{``}",
    "”": "{''}",
    SIGNIFICANCE_MARK: r"\dag{}",
    UNEVEN_JUDGING_MARK: r"\ddag{}",
}
# The non-ASCII letters that pdfLaTeX can typeset without a package.
PDFLATEX_LETTERS = set(map(chr, range(0xC0, 0x17F))) - set("ÐðÞþĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų")
SUPPORTED_CHARACTERS = re.escape("".join(sorted(PDFLATEX_LETTERS | set(LATEX_ESCAPES))))
LATEX_ESCAPE_PATTERN = re.compile(
    f"(?P<foreign>[^ -~{SUPPORTED_CHARACTERS}]+)|(?P<ligature>[-',](?=[-',–—]))|."
)
PREAMBLE = r"""% Needs \usepackage{booktabs}. With graphicx too, a wide table shrinks to fit."""
SHRINK_TO_FIT_LATEX = r"""\ifdim\wd0>\linewidth\ifdefined\resizebox
  \sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi
\leavevmode\usebox0"""
ANY_SCRIPT_MACRO = (
    r"% XeLaTeX and LuaLaTeX set other scripts, given a font. pdfLaTeX shows code points."
    "\n"
    r"\providecommand{\anyscript}[2]{\ifdefined\Umathchar#1\else#2\fi}"
)


class MarkupCell(NamedTuple):
    text: str
    is_bold: bool = False
    mark: str = ""


def _build_table_layout(
    statistics: LeaderboardStatistics,
) -> tuple[list[str], str, list[list[MarkupCell]]]:
    """Return the header, the alignment string (l or r per column) and the rows."""
    leaderboard = statistics.leaderboard
    has_languages = statistics.shows_topic_languages
    by_estimate = statistics.is_ordered_by_estimate
    rank_heading = _("Est. rank") if by_estimate else _("Rank")
    header = [rank_heading, _("Run"), _("Team"), *([_("Topics")] if has_languages else [])]
    alignment = "r" + "l" * (len(header) - 1)
    header += statistics.estimate_headings
    for measure in leaderboard.columns:
        header += [measure.name, _("95% CI")] if measure == leaderboard.order else [measure.name]
    header += [_("Judged"), *([_("% mono")] if statistics.reference else [])]
    rows = []
    for row_statistics in statistics.lines:
        row = row_statistics.row
        name = f"{row.name} ({', '.join(row.badges).lower()})" if row.badges else row.name
        rank = row_statistics.estimated_rank if by_estimate else row_statistics.rank
        markup_cells = [MarkupCell(rank), MarkupCell(name), MarkupCell(row.team)]
        markup_cells += [MarkupCell(row.topic_language)] if has_languages else []
        if statistics.estimates:
            markup_cells += map(MarkupCell, row_statistics.get_estimate_texts(by_estimate))
        for cell in row.cells:
            if cell.measure == leaderboard.order.name:
                mark = SIGNIFICANCE_MARK if row_statistics.differs_from_best else ""
                markup_cells += [
                    MarkupCell(cell.text, cell.is_best, mark),
                    MarkupCell(row_statistics.interval),
                ]
            else:
                markup_cells.append(MarkupCell(cell.text, cell.is_best))
        markup_cells.append(MarkupCell(row_statistics.judged))
        if statistics.reference:
            markup_cells.append(
                MarkupCell(
                    row_statistics.percent,
                    mark=UNEVEN_JUDGING_MARK if row_statistics.is_unevenly_judged else "",
                )
            )
        rows.append(markup_cells)
    return header, alignment.ljust(len(header), "r"), rows


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$~&#!^])", r"\\\1", " ".join(text.split()))


def format_markdown_table(statistics: LeaderboardStatistics) -> str:
    def format_cell(cell: MarkupCell) -> str:
        text = escape_markdown(cell.text)
        return (f"**{text}**" if cell.is_bold else text) + cell.mark

    header, alignment, rows = _build_table_layout(statistics)
    grid = [map(escape_markdown, header), ["--:" if code == "r" else ":--" for code in alignment]]
    grid += [map(format_cell, row) for row in rows]
    table = "\n".join(f"| {' | '.join(row)} |" for row in grid)
    title, notes = (
        escape_markdown(statistics.leaderboard.task.title),
        escape_markdown(" ".join(statistics.notes)),
    )
    return f"## {title}\n\n{table}\n\n{notes}\n"


def escape_latex(text: str) -> str:
    def escape_match(match: re.Match[str]) -> str:
        if match["foreign"]:
            code_points = " ".join(f"U+{ord(character):04X}" for character in match[0])
            printable_text = "".join(
                character for character in match[0] if unicodedata.category(character) != "Cc"
            )
            return rf"\anyscript{{{printable_text}}}{{[{code_points}]}}"
        return match[0] + "{}" if match["ligature"] else LATEX_ESCAPES.get(match[0], match[0])

    return LATEX_ESCAPE_PATTERN.sub(
        escape_match, unicodedata.normalize("NFC", " ".join(text.split()))
    )


def format_latex_table(statistics: LeaderboardStatistics) -> str:
    def format_cell(cell: MarkupCell) -> str:
        text = escape_latex(cell.text)
        mark = rf"\rlap{{\textsuperscript{{{LATEX_ESCAPES[cell.mark]}}}}}" if cell.mark else ""
        return (rf"\textbf{{{text}}}" if cell.is_bold else text) + mark

    header, alignment, rows = _build_table_layout(statistics)
    title = statistics.leaderboard.task.title.rstrip(".")
    lines = []
    for start in range(0, len(rows) or 1, ROWS_PER_FLOAT):
        caption = (
            _("%s, continued.") % title if start else " ".join([f"{title}.", *statistics.notes])
        )
        lines += [
            r"\begin{table*}[tp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption[{{{escape_latex(statistics.leaderboard.task.slug)}}}]{{{escape_latex(caption)}}}",
            r"\smallskip\sbox0{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            " & ".join(map(escape_latex, header)) + r" \\",
            r"\midrule",
            *(" & ".join(map(format_cell, row)) + r" \\" for row in rows[start:][:ROWS_PER_FLOAT]),
            r"\bottomrule",
            r"\end{tabular}}",
            SHRINK_TO_FIT_LATEX,
            r"\end{table*}",
        ]
    body = "\n".join(lines)
    return "\n".join([PREAMBLE, *([ANY_SCRIPT_MACRO] if r"\anyscript{" in body else []), body, ""])
