"""Text output of pairwise comparisons."""

import csv
from collections.abc import Iterator, Sequence
from io import StringIO

from cranfield.significance.multiple_comparisons import Comparison

COMPARISON_COLUMNS = ["run_a", "run_b", "mean_a", "mean_b", "p"]


def format_p_value(p: float) -> str:
    """Format `p` to four decimals, with "<0.0001" for a value that could round to 0."""
    return "<0.0001" if p < 0.0001 else f"{p:.4f}"


def iterate_comparison_rows(
    comparison: Comparison, names: Sequence[str], means: Sequence[float]
) -> Iterator[tuple[str, str, float, float, float]]:
    """Yield the values of COMPARISON_COLUMNS for each pair of runs."""
    for a, b, p in zip(
        comparison.a.tolist(), comparison.b.tolist(), comparison.p.tolist(), strict=True
    ):
        yield names[a], names[b], means[a], means[b], p


def format_comparison_tsv(
    comparison: Comparison, names: Sequence[str], means: Sequence[float], digits: int = 4
) -> str:
    output = StringIO()
    writer = csv.writer(output, delimiter="\t", lineterminator="\n")
    writer.writerow(COMPARISON_COLUMNS)
    for a, b, mean_a, mean_b, p in iterate_comparison_rows(comparison, names, means):
        writer.writerow([a, b, f"{mean_a:.{digits}f}", f"{mean_b:.{digits}f}", f"{p:.10g}"])
    return output.getvalue()
