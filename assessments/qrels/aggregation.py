"""Aggregation of assessors' and imported judgments into one grade per document."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from assessments.judgments.outdated_imports import find_outdated_imported_grades
from assessments.judgments.snapshot import JudgmentSnapshot
from assessments.models import AdaptivePlan, JudgmentImport, Seat
from assessments.models.judgment_imports import ASSESSORS
from campaign.documents.id_mappings import get_id_mapping
from campaign.models import QrelsVersion, Track, User
from campaign.storage.files import load_table

TOPIC_DOCUMENT_COLUMNS = ["topic", "document"]
CANDIDATE_GRADE_SCHEMA = pl.Schema(
    {
        "topic": pl.String,
        "document": pl.String,
        "grade": pl.Int64,
        "source": pl.String,
        "is_adjudication": pl.Boolean,
        "is_model": pl.Boolean,
    }
)
# A negative grade means unjudged. A rule compares only human grades, or only model grades.
AUTHORITY_SORT_KEYS = [pl.col("grade") >= 0, ~pl.col("is_model"), pl.col("is_adjudication")]
# Among a document's grades, the one with the greatest key wins. Precedence breaks ties.
RULE_SORT_KEYS: dict[str, list[pl.Expr]] = {
    QrelsVersion.Rule.PRIMARY: [],
    QrelsVersion.Rule.MAJORITY: [pl.len().over(*TOPIC_DOCUMENT_COLUMNS, "grade", "is_model")],
    QrelsVersion.Rule.HIGHEST: [pl.col("grade")],
    QrelsVersion.Rule.LOWEST: [-pl.col("grade")],
}


@dataclass(frozen=True)
class QrelsSources:
    """The judgment sources of a qrels version."""

    has_assessors: bool
    imports: list[JudgmentImport]

    @property
    def kinds_by_name(self) -> dict[str, str]:
        """Return each source's kind by name, in order of precedence."""
        assessor_kinds = {ASSESSORS: ASSESSORS} if self.has_assessors else {}
        return assessor_kinds | {source.name: source.kind for source in self.ranked_imports}

    @property
    def ranked_imports(self) -> list[JudgmentImport]:
        """Return the imports by precedence: human before model, then newest first."""
        return sorted(self.imports, key=lambda source: (source.is_model, -source.pk))


def select_sources(track: Track, split: str, names: Sequence[str] | None = None) -> QrelsSources:
    """Return the sources in `names`, by default the assessors and every human import.

    Raises ValidationError for an unknown name.
    """
    imports = {source.name: source for source in JudgmentImport.objects.current(track, split)}
    if names is None:
        return QrelsSources(True, [source for source in imports.values() if not source.is_model])
    if unknown_names := [name for name in names if name not in (ASSESSORS, *imports)]:
        message = _("There is no source “%(name)s”. Choose among: %(names)s.")
        details = {"name": unknown_names[0], "names": ", ".join([ASSESSORS, *imports])}
        raise ValidationError({"sources": message % details})
    return QrelsSources(ASSESSORS in names, [imports[name] for name in imports if name in names])


def load_imported_judgments(source: JudgmentImport, topics: list[str]) -> pl.DataFrame:
    """Return the judgments of `source` for `topics`. Other topics may have left the split."""
    return load_table(source.file, [*TOPIC_DOCUMENT_COLUMNS, "grade"]).filter(
        pl.col("topic").is_in(topics)
    )


def summarize_topics(snapshot: JudgmentSnapshot) -> pl.DataFrame:
    """Return a row for each topic that has a grade.

    The columns are topic, judged_item_count, outdated_grade_count and model_ids, which lists the
    model accounts that have a non-superseded grade.
    """
    is_leading_model = pl.col("is_model") & ~pl.col("is_superseded")
    return snapshot.get_derived_table(
        "topic_summaries",
        None,
        lambda partial_snapshot: (
            partial_snapshot.get_judgments()
            .group_by("topic")
            .agg(
                judged_item_count=pl.col("item").n_unique(),
                outdated_grade_count=pl.col("is_due_for_review").sum(),
                model_ids=pl.col("assessor").filter(is_leading_model).unique(),
            )
        ),
    )


def count_judged_items(snapshot: JudgmentSnapshot) -> int:
    return int(summarize_topics(snapshot)["judged_item_count"].sum())


def get_model_assessor_names(snapshot: JudgmentSnapshot) -> list[str]:
    """Return the sorted names of the model accounts that have a non-superseded grade."""
    account_ids = {pk for ids in summarize_topics(snapshot)["model_ids"].to_list() for pk in ids}
    return sorted(map(str, User.objects.filter(pk__in=account_ids)))


def count_outdated_grades(snapshot: JudgmentSnapshot, sources: QrelsSources) -> dict[str, int]:
    """Return, per topic that has any, the number of grades in `sources` that are due for review.

    An import records no wording of the topic, so only a changed document outdates its grades.
    """
    imported_grades = find_outdated_imported_grades(
        snapshot.track, sources.imports, snapshot.topics
    )
    counts = Counter(imported_grades["topic"])
    if sources.has_assessors:
        assessor_counts = summarize_topics(snapshot).select("topic", "outdated_grade_count")
        counts.update(dict(assessor_counts.iter_rows()))
    return {topic: counts[topic] for topic in snapshot.topics if counts[topic]}


def get_candidate_grades(snapshot: JudgmentSnapshot, sources: QrelsSources) -> pl.DataFrame:
    """Return the candidate grades from `sources`, in order of precedence.

    Human grades precede model grades. Within each, the order is adjudicator, primary, second,
    imports.
    """
    tables, mapping = [pl.DataFrame(schema=CANDIDATE_GRADE_SCHEMA)], get_id_mapping(snapshot.track)
    if sources.has_assessors:
        is_adjudication = pl.col("seat") == Seat.ADJUDICATOR.value
        tables.append(
            snapshot.get_leading_judgments().select(
                *TOPIC_DOCUMENT_COLUMNS,
                "grade",
                source=pl.lit(ASSESSORS),
                is_adjudication=is_adjudication,
                is_model="is_model",
            )
        )
    for source in sources.ranked_imports:
        source_columns = {"source": pl.lit(source.name), "is_adjudication": pl.lit(False)}
        source_columns["is_model"] = pl.lit(source.is_model)
        judgments = mapping.map_judgments(load_imported_judgments(source, snapshot.topics))
        tables.append(judgments.with_columns(**source_columns))
    return pl.concat(tables).sort("is_model", maintain_order=True)


def aggregate_grades(snapshot: JudgmentSnapshot, sources: QrelsSources, rule: str) -> pl.DataFrame:
    """Return one row per document under `rule`: topic, document, grade and the grade's source.

    If the track maps ids to classes, the rows are those of the classes.
    """
    grades = aggregate_member_grades(snapshot, sources, rule)
    if snapshot.track.id_mapping_file:
        # Members that were pooled before the mapping was set have assessors' grades of their own.
        classes = get_id_mapping(snapshot.track).map_judged_ids(grades["document"])
        member_keys = [*AUTHORITY_SORT_KEYS, pl.col("source") == ASSESSORS, pl.col("grade")]
        grades = grades.with_columns(classes).sort("precedence")
        grades = grades.sort(member_keys, descending=True, maintain_order=True)
        grades = grades.unique(TOPIC_DOCUMENT_COLUMNS, keep="first")
    return grades.sort("precedence").select(*TOPIC_DOCUMENT_COLUMNS, "grade", "source")


def aggregate_member_grades(
    snapshot: JudgmentSnapshot, sources: QrelsSources, rule: str
) -> pl.DataFrame:
    """Return the winning candidate grade of each document, before pool items merge into classes."""
    candidates = get_candidate_grades(snapshot, sources).with_row_index("precedence")
    keys = [*AUTHORITY_SORT_KEYS, *RULE_SORT_KEYS[rule]]
    ranked = candidates.sort(keys, descending=True, maintain_order=True)
    return ranked.unique(TOPIC_DOCUMENT_COLUMNS, keep="first")


def select_human_grades(
    qrels: pl.DataFrame, snapshot: JudgmentSnapshot, sources: QrelsSources
) -> pl.DataFrame:
    """Return the rows of `qrels`, a result of `aggregate_grades`, that a person graded."""
    human_grades = get_candidate_grades(snapshot, sources).filter(
        ~pl.col("is_model"), pl.col("grade") >= 0
    )
    human_grades = get_id_mapping(snapshot.track).map_judgments(human_grades)
    return qrels.join(human_grades, TOPIC_DOCUMENT_COLUMNS, "semi", maintain_order="left")


def count_ungraded_items(snapshot: JudgmentSnapshot, sources: QrelsSources) -> pl.DataFrame:
    """Count the ungraded pool items. Return the columns topic, language and items.

    An item is ungraded if no judgment completes it and it has no grade >= 0 in `sources.imports`.
    The result is empty if `sources` contributes no assessor judgments, because the pool is then
    unused. It is also empty under adaptive judging, which never finishes a topic.
    """
    import_ids = [source.pk for source in sources.imports]
    counts = snapshot.get_derived_table(
        f"ungraded:{import_ids}",
        (snapshot.track.id_mapping_key, [source.file.name for source in sources.imports]),
        lambda partial_snapshot: _count_ungraded_items(partial_snapshot, sources.imports),
    )
    is_pool_used = sources.has_assessors and count_judged_items(snapshot)
    return (
        counts if is_pool_used and not is_judged_adaptively(snapshot, sources) else counts.clear()
    )


def is_judged_adaptively(snapshot: JudgmentSnapshot, sources: QrelsSources) -> bool:
    """Return whether `sources` use a pool with an adaptive plan that has not been completed."""
    plans = AdaptivePlan.objects.in_split(snapshot.track, snapshot.split)
    return sources.has_assessors and plans.exclude(state=AdaptivePlan.State.COMPLETED).exists()


def count_topic_coverage(snapshot: JudgmentSnapshot, sources: QrelsSources) -> dict[str, int]:
    """Count the topics with no grade in `sources`, and those whose grades are all 0."""
    top_grades = snapshot.get_derived_table(
        f"top_grades:{sources.has_assessors}:{[source.pk for source in sources.imports]}",
        [source.file.name for source in sources.imports],
        lambda partial_snapshot: (
            get_candidate_grades(partial_snapshot, sources).group_by("topic").agg(pl.max("grade"))
        ),
    )["grade"]
    return {
        "ungraded_topic_count": len(snapshot.topics) - int((top_grades >= 0).sum()),
        "nonrelevant_topic_count": int((top_grades == 0).sum()),
    }


def _count_ungraded_items(
    snapshot: JudgmentSnapshot, imports: list[JudgmentImport]
) -> pl.DataFrame:
    completing_judgments = snapshot.get_judgments().filter("completes_item")
    items = snapshot.rows.join(completing_judgments, on="item", how="anti").unique("item")
    for source in imports if items.height else []:
        graded = load_imported_judgments(source, snapshot.topics).filter(pl.col("grade") >= 0)
        graded = get_id_mapping(snapshot.track).add_class_judgments(graded)
        items = items.join(graded, on=TOPIC_DOCUMENT_COLUMNS, how="anti")
    return items.group_by("topic", "language").len("items").sort("language")


def find_unfinished_topics(
    snapshot: JudgmentSnapshot, sources: QrelsSources
) -> dict[str, list[str]]:
    counts = count_ungraded_items(snapshot, sources)
    return dict(counts.group_by("topic", maintain_order=True).agg("language").iter_rows())
