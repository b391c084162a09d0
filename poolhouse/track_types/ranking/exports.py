"""A ranking track's results in an exported test collection, as trec_eval prints them."""

from collections.abc import Iterator, Mapping

from campaign.common.number_formats import format_score
from poolhouse.exports.track_types import Exporter
from runs.models import Run
lazy from cranfield.measures import Measure, parse_measures
lazy from poolhouse.exports.results import get_qrels_path
lazy from poolhouse.exports.writers import ExportFile
lazy from runs.leaderboards.leaderboard import Leaderboard
lazy from runs.leaderboards.statistics import build_eval_command, build_trec_eval_command


class RankingExporter(Exporter):
    def export_results(
        self, leaderboard: Leaderboard, stems: Mapping[int, str]
    ) -> Iterator[ExportFile]:
        for run, text in _format_trec_eval_output(leaderboard):
            yield f"results/{leaderboard.task.slug}/{leaderboard.split}/{stems[run.pk]}.txt", text

    def format_scoring_instructions(self, leaderboard: Leaderboard) -> str:
        run_path = f"runs/{leaderboard.task.slug}/RUN.txt"
        if command := build_eval_command(leaderboard, get_qrels_path(leaderboard), run_path):
            return f"This prints the same figures:\n\n    {command}"
        command = build_trec_eval_command(leaderboard, get_qrels_path(leaderboard), run_path)
        return command and f"trec_eval 9 prints the same figures:\n\n    {command}"


def _get_trec_eval_name(measure: Measure) -> str:
    return parse_measures([measure.trec_eval])[0].name if measure.trec_eval else measure.name


def _format_trec_eval_output(leaderboard: Leaderboard) -> Iterator[tuple[Run, str]]:
    """Yield each run with the output of `trec_eval -q -c`: lines of measure, topic and value."""
    measures = {
        f"{_get_trec_eval_name(measure):<22}": measure for measure in leaderboard.computed.values()
    }
    topics, _values = leaderboard.get_per_topic_scores(leaderboard.order)
    for row in leaderboard.rows:
        columns = {
            name: leaderboard.get_per_topic_scores(measure, [row])[1][0]
            .astype(int if measure.is_count else float)
            .tolist()
            for name, measure in measures.items()
            if not measure.definition.summary_only
        }
        lines = [
            f"{name}\t{topic}\t{format_score(values[index])}\n"
            for index, topic in enumerate(topics)
            for name, values in columns.items()
        ]
        lines += [
            f"{name}\tall\t{format_score(row.means[measure.name])}\n"
            for name, measure in measures.items()
        ]
        yield row.run, "".join(lines)
