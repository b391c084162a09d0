"""Each line of a run is `topic document label`. Assessors accept or reject each label."""

from dataclasses import dataclass
from types import SimpleNamespace

import polars as pl

from assessments.track_types import JudgingScheme
from campaign.storage.files import load_table, save_table
from campaign.track_types import Grading, TrackType, Wording
from cranfield.diagnostics import Report
from cranfield.formats.qrels import read_qrels
from cranfield.formats.topics import read_topics
from cranfield.measures import MeasureError
from cranfield.validation import ValidationResult
from poolhouse.exports.track_types import Exporter
from poolhouse.track_types.registry import TrackTypeDefinition
from runs.scores.qrels import load_scored_rankings
from runs.track_types import RunFormat, RunScores, Scorer

ITEM_NAME = pl.concat_str("document", "label", separator=" ")


@dataclass(frozen=True)
class LabelMeasure:
    name: str
    explanation: str
    is_count: bool = False
    higher_is_better: bool = True


MEASURES = {
    "accuracy": LabelMeasure("accuracy", "The fraction of topics with an accepted label."),
    "coverage": LabelMeasure("coverage", "The fraction of topics with a label."),
}


@dataclass
class LabelRows:
    table: pl.DataFrame

    def __len__(self):
        return self.table.height

    @property
    def topics(self):
        return self.table["topic"].to_list()

    @property
    def documents(self):
        return self.table["document"]


class LabelTrackType(TrackType):
    name = "tagging"
    label = "Tagging"
    grading = Grading(
        is_ordered=False, fixed_labels={"0": "Rejected", "1": "Accepted"}, relevant_grades=[1]
    )
    wording = Wording(item_position="Label {number} of {total}")
    task_defaults = {"measures": ["accuracy"]}
    read_topics = staticmethod(read_topics)

    def parse_measures(self, names):
        try:
            return [MEASURES[name] for name in names]
        except KeyError as error:
            raise MeasureError(f"unknown measure {error}") from error

    def get_measure_definitions(self):
        return MEASURES.values()


def validate_labels(source, **constraints):
    source.stream.seek(0)
    rows = [line.split() for line in source.stream.read().decode().splitlines()]
    table = pl.DataFrame(rows, ["topic", "document", "label"], orient="row")
    return ValidationResult(SimpleNamespace(tag="", lists=LabelRows(table)), Report(source.name))


def write_table(table):
    return table.write_csv(separator="\t", include_header=False).encode()


def build_run_format(task):
    return RunFormat(
        check=validate_labels,
        report_missing_topics=lambda run, topics: None,
        store=lambda run: save_table("rankings", run.lists.table),
        write=lambda table, name: write_table(table),
    )


class LabelJudgingScheme(JudgingScheme):
    pooled_columns = ["topic", "document", "label"]
    read_qrels = staticmethod(read_qrels)

    def extract_pool_items(self, run):
        return run.select("topic", document=ITEM_NAME, rank=pl.lit(1, pl.UInt32))

    def write_qrels(self, judgments, track):
        return write_table(judgments.select("topic", "document", "grade"))


class LabelScorer(Scorer):
    size_measure = "coverage"

    def get_computed_measure_names(self, task, languages):
        return list(MEASURES)

    def build_task_qrels(self, catalog, version, settings, topics):
        qrels = load_table(version.file, ["topic", "document", "grade"])
        return qrels.filter(pl.col("topic").is_in(topics))

    def write_task_qrels(self, qrels):
        return write_table(qrels)

    def score_runs(self, version, settings, qrels, runs, report_progress):
        grades = {(topic, item): grade for topic, item, grade in qrels.rows()}
        topics = sorted(set(qrels["topic"]))
        rows, judged_fractions = [], {}
        for run, table in zip(runs, load_scored_rankings(version, runs), strict=True):
            items = dict(table.select("topic", ITEM_NAME).rows())
            rows += [
                (str(run.pk), topic, grades.get((topic, items.get(topic)), 0), topic in items)
                for topic in topics
            ]
            judged_fractions[str(run.pk)] = len(grades.keys() & items.items()) / len(items)
        per_topic = pl.DataFrame(rows, ["run", "topic", *MEASURES], orient="row").cast(
            dict.fromkeys(MEASURES, pl.Float64)
        )
        means = per_topic.drop("topic").group_by("run").mean()
        means_by_run = means.rows_by_key("run", named=True, unique=True)
        return RunScores(means_by_run, judged_fractions, per_topic)

    def describe_scoring(self, scoring):
        return f"{scoring.topics} labelled items."


class LabelExporter(Exporter):
    def export_results(self, leaderboard, stems):
        for row in leaderboard.rows:
            yield f"results/{stems[row.run.pk]}.txt", f"accuracy {row.means['accuracy']}\n"

    def format_scoring_instructions(self, leaderboard):
        return "Count the accepted labels."


DEFINITION = TrackTypeDefinition(
    track_type=LabelTrackType(),
    build_run_format=build_run_format,
    scorer=LabelScorer(),
    judging_scheme=LabelJudgingScheme(),
    exporter=LabelExporter(),
)
