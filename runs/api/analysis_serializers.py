"""Query and response serializers for plots and reports."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework.serializers import (
    BooleanField,
    CharField,
    ChoiceField,
    DictField,
    FloatField,
    IntegerField,
    ListField,
    Serializer,
    SerializerMethodField,
)

from cranfield.significance import CORRECTIONS, TESTS, tables
from runs.analysis.significance import SignificanceAnalysis
from runs.api.leaderboards import LeaderboardQuery, ScoreEstimateSerializer
from runs.plots.registry import PLOTS
from runs.plots.style import FIGURE_WIDTHS, PLOT_CONTENT_TYPES, THEMES


def build_interval_field() -> ListField:
    help_text = "The bounds of the 95% bootstrap interval. Null with a single topic."
    return ListField(child=FloatField(), allow_null=True, help_text=help_text)


class MeasureQuery(LeaderboardQuery):
    measure = CharField(required=False, help_text="That of the leaderboard's order if absent.")


class RunsQuery(MeasureQuery):
    run = ListField(child=CharField(), required=False, help_text="Keys; the best runs if absent.")


class PlotQuery(RunsQuery):
    plot = ChoiceField(list(PLOTS), default="recall-precision")
    type = ChoiceField(list(PLOT_CONTENT_TYPES), default="svg")
    theme = ChoiceField(list(THEMES), default="light")
    layout = ChoiceField(list(FIGURE_WIDTHS), default="wide", help_text="narrow fits a phone.")
    top = IntegerField(required=False, min_value=1, help_text="Only the table's first runs.")
    others = ChoiceField(["hide"], required=False, help_text="Omits the unselected runs.")


class RankingQuery(LeaderboardQuery):
    topic = CharField(required=False, help_text="An id; the first topic if absent.")


class TestQuery(MeasureQuery):
    test = ChoiceField(
        [*TESTS, "bootstrap"],
        default="t",
        help_text="Classification has only bootstrap, which is its default.",
    )
    correction = ChoiceField(CORRECTIONS, default="holm")
    against = CharField(required=False, help_text="A run's key; every pair if absent.")


class ReusabilityQuery(MeasureQuery):
    depth = IntegerField(required=False, help_text="The pool depth, if the qrels record none.")


class NamedRunSerializer(Serializer):
    key = CharField()
    name = CharField()
    team = CharField()


class TopicStandingSerializer(Serializer):
    topic = CharField()
    score = FloatField()
    best = FloatField(allow_null=True)
    median = FloatField(allow_null=True)
    worst = FloatField(allow_null=True)


class RunEstimatesSerializer(Serializer):
    scores = DictField(child=ScoreEstimateSerializer())
    summary = CharField(help_text="What the estimates rest on.")


class ScoreReportSerializer(Serializer):
    run = NamedRunSerializer(source="row")
    measure = CharField(source="selection.measure.name")
    mean = FloatField()
    interval = build_interval_field()
    scores = DictField(source="row.means", child=FloatField())
    runs = IntegerField(help_text="How many the best, median and worst are taken from.")
    topics = TopicStandingSerializer(many=True)
    estimates = RunEstimatesSerializer(allow_null=True)


class RankedDocumentSerializer(Serializer):
    rank = IntegerField()
    document = CharField()
    score = FloatField()
    grade = IntegerField(allow_null=True)


class TopicPairSerializer(Serializer):
    topic = CharField()
    a = FloatField()
    b = FloatField()
    difference = FloatField()


class PairSerializer(Serializer):
    a = NamedRunSerializer()
    b = NamedRunSerializer()
    measure = CharField(source="selection.measure.name")
    mean_a = FloatField()
    mean_b = FloatField()
    difference = FloatField()
    interval = build_interval_field()
    wins = IntegerField()
    ties = IntegerField()
    losses = IntegerField()
    effect_size = FloatField(allow_null=True)
    p = DictField(child=FloatField())
    topics = TopicPairSerializer(many=True)


class TestedRunSerializer(Serializer):
    run = NamedRunSerializer(source="row")
    mean = FloatField()
    interval = build_interval_field()
    better_than = IntegerField()
    worse_than = IntegerField()


class TestedPairSerializer(Serializer):
    run_a = CharField(help_text="A key.")
    run_b = CharField()
    mean_a = FloatField()
    mean_b = FloatField()
    p = FloatField()


class TestingSerializer(Serializer):
    measure = CharField(source="selection.measure.name")
    test = CharField()
    correction = CharField(source="comparison.correction")
    trials = IntegerField(source="comparison.trials", allow_null=True)
    seed = IntegerField()
    runs = TestedRunSerializer(source="run_results", many=True)
    pairs = SerializerMethodField()

    @extend_schema_field(TestedPairSerializer(many=True))
    def get_pairs(self, analysis: SignificanceAnalysis) -> list[dict[str, Any]]:
        # Plain dictionaries: a serializer is several times slower on thousands of pairs.
        pairs = tables.iterate_comparison_rows(
            analysis.comparison, [row.key for row in analysis.rows], analysis.means
        )
        return [dict(zip(tables.COMPARISON_COLUMNS, pair, strict=True)) for pair in pairs]


class TeamLeftOutSerializer(Serializer):
    team = CharField()
    pooled_runs = IntegerField()
    unique_judged = IntegerField()
    unique_relevant = IntegerField()
    tau = FloatField(allow_null=True, help_text="With all runs scored without this team's part.")


class RunLeftOutSerializer(Serializer):
    run = CharField()
    team = CharField()
    score = FloatField()
    left_out = FloatField()
    change = FloatField()


class LanguageStatisticsSerializer(Serializer):
    language = CharField()
    documents = IntegerField(allow_null=True)
    judged = IntegerField()
    relevant = IntegerField()
    unique_relevant = IntegerField()
    topics_with_relevant = IntegerField()
    relevant_per_topic = FloatField()
    by_depth = ListField(child=IntegerField(), help_text="Relevant documents at each of `depths`.")


class ReusabilitySerializer(Serializer):
    measure = CharField()
    assumes_runs = BooleanField(help_text="The qrels record no pool.")
    assumes_depth = BooleanField()
    depth = IntegerField(help_text="For the runs whose depth is assumed.")
    pooled_runs = IntegerField()
    deleted_runs = IntegerField()
    relevant = IntegerField()
    unique = IntegerField()
    outside = IntegerField(help_text="Relevant, but within the depth of no pooled run.")
    tau = FloatField(allow_null=True, help_text="With each run scored without its own team's part.")
    mean_change = FloatField(allow_null=True)
    largest_change = FloatField(allow_null=True)
    depths = ListField(child=IntegerField())
    teams = TeamLeftOutSerializer(many=True)
    runs = RunLeftOutSerializer(many=True)
    languages = LanguageStatisticsSerializer(many=True)
