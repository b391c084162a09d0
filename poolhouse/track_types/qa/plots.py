"""Accuracy against confidence rank: the curve whose mean height is a run's CWS."""

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from poolhouse.track_types.qa import KIND
from runs.plots.registry import register_plot
lazy from cranfield.qa.judged import compute_accuracy_by_confidence
lazy from runs.analysis.selection import AnalysisSelection
lazy from runs.plots.charts import MAX_CURVES, LineChart


@register_plot(
    "accuracy-by-confidence",
    gettext_lazy("Accuracy against confidence rank"),
    gettext_lazy(
        "Accuracy on a run's most confident questions. A curve's mean height is the run's CWS, "
        "and its right end the accuracy. A run without confidences has none."
    ),
)
def build_confidence_curves(selection: AnalysisSelection) -> LineChart | None:
    if selection.leaderboard.task.track.kind != KIND:
        return None
    rows = selection.leaderboard.all_rows
    correctness, confidence = (
        selection.leaderboard.get_per_topic_scores(name, rows)[1]
        for name in ("right", "confidence")
    )
    curves = {
        row.key: curve.tolist()
        for row, curve in zip(
            rows, compute_accuracy_by_confidence(correctness, confidence), strict=True
        )
        if not np.isnan(curve).any()
    }
    requested_rows = {row.key: row for row in selection.selected_rows or selection.rows}
    if not (rows_with_curves := [row for key, row in requested_rows.items() if key in curves]):
        return None
    labelled_curves = [
        (selection.get_label(row), curves.pop(row.key)) for row in rows_with_curves[:MAX_CURVES]
    ]
    return LineChart(
        list(range(1, correctness.shape[1] + 1)),
        labelled_curves,
        _("Questions, the most confident first"),
        _("Accuracy so far"),
        others=[
            curves[row.key]
            for row in selection.rows
            if row.key in curves and selection.shows_others
        ],
        top=1.0,
    )
