"""The subtopics and strata that a qrels version pins beside its grades."""

import polars as pl
from django.utils.translation import gettext as _

from assessments.judgments.snapshot import JudgmentSnapshot
from assessments.judgments.subtopics import load_marks, select_assessor_subtopics
from assessments.models.judgment_imports import ASSESSORS
from assessments.pools.samples import load_sample, map_sample
from assessments.qrels.aggregation import (
    TOPIC_DOCUMENT_COLUMNS,
    QrelsSources,
    aggregate_member_grades,
)
from campaign.documents.id_mappings import get_id_mapping
from campaign.storage.files import load_table
from cranfield.judgment_details import NO_SUBTOPIC, explode_subtopics, list_detail_columns
from cranfield.sampling import build_stratified_qrels

# The source of a version's rows that only record a pooled document without a grade.
UNSAMPLED_SOURCE = ""


def add_subtopics(
    qrels: pl.DataFrame, snapshot: JudgmentSnapshot, sources: QrelsSources, rule: str
) -> pl.DataFrame:
    """Add to `qrels`, a result of `aggregate_grades`, the subtopics from each grade's source.

    A relevant document without subtopics gets NO_SUBTOPIC if another one of its topic has any.
    """
    tables = [
        get_id_mapping(snapshot.track)
        .map_judgments(table)
        .select(*TOPIC_DOCUMENT_COLUMNS, "subtopics", source=pl.lit(source.name))
        for source in sources.imports
        if "subtopics" in (table := load_table(source.file))
    ]
    if sources.has_assessors and (marks := load_marks(snapshot)).height:
        if snapshot.track.id_mapping_file:
            grades = aggregate_member_grades(snapshot, sources, rule)
            members = grades.join(
                select_assessor_subtopics(snapshot, marks, grades), TOPIC_DOCUMENT_COLUMNS
            )
            subtopics = _merge_member_subtopics(snapshot, members, qrels)
        else:
            subtopics = select_assessor_subtopics(snapshot, marks, qrels)
        tables.append(subtopics.with_columns(source=pl.lit(ASSESSORS)))
    if not tables:
        return qrels
    keys = [*TOPIC_DOCUMENT_COLUMNS, "source"]
    is_missing = pl.col("subtopics").is_null()
    placeholder = pl.concat_list(pl.struct(subtopic=pl.lit(NO_SUBTOPIC), grade="grade"))
    return qrels.join(pl.concat(tables), keys, "left", maintain_order="left").with_columns(
        subtopics=pl.when(is_missing, pl.col("grade") > 0, ~is_missing.all().over("topic"))
        .then(placeholder)
        .otherwise("subtopics")
    )


def _merge_member_subtopics(
    snapshot: JudgmentSnapshot, members: pl.DataFrame, qrels: pl.DataFrame
) -> pl.DataFrame:
    """Return the subtopics of each class: those of its `members`, up to its grade in `qrels`."""
    keys = TOPIC_DOCUMENT_COLUMNS
    members = members.sort("document")
    classes = get_id_mapping(snapshot.track).map_judged_ids(members["document"])
    members = members.with_columns(classes).filter(
        ~pl.col("is_model") | pl.col("is_model").all().over(keys)
    )
    class_grades = qrels.filter(pl.col("grade") > 0).select(*keys, class_grade="grade")
    return (
        explode_subtopics(members, keys)
        .join(class_grades, keys, maintain_order="left")
        .group_by(*keys, "subtopic", maintain_order=True)
        .agg(
            grade=pl.min_horizontal("grade", "class_grade").max(),
            class_grade=pl.first("class_grade"),
        )
        .group_by(keys)
        # The highest grade of a document's subtopics is the document's grade in a qrels file.
        .agg(
            subtopics=pl.struct(
                "subtopic",
                grade=pl.when(pl.col("grade") == pl.max("grade"))
                .then("class_grade")
                .otherwise("grade"),
            )
        )
    )


def describe_missing_subtopics(qrels: pl.DataFrame) -> list[str]:
    """Return a note if topics with subtopics have relevant documents that cover none."""
    if "subtopics" not in qrels:
        return []
    count = explode_subtopics(qrels, []).filter(subtopic=NO_SUBTOPIC).height
    message = _("Relevant documents with no subtopic, which add nothing to diversity measures: %d.")
    return [message % count] if count else []


def add_strata(
    qrels: pl.DataFrame, snapshot: JudgmentSnapshot, sources: QrelsSources
) -> tuple[pl.DataFrame, list[str]]:
    """Return `qrels` with strata and the unjudged documents of the sample, and notes about them."""
    if (sample := _select_sample(snapshot, sources)).is_empty():
        return qrels, []
    unsampled = sample.filter(~pl.col("is_sampled"))
    count = unsampled.join(qrels.filter(pl.col("grade") >= 0), TOPIC_DOCUMENT_COLUMNS).height
    message = _("Judged documents that were not sampled, which can bias xinfAP and infNDCG: %d.")
    stratified_qrels = build_stratified_qrels(sample, qrels)
    return (
        stratified_qrels.with_columns(pl.col("source").fill_null(UNSAMPLED_SOURCE)),
        [message % count] if count else [],
    )


def _select_sample(snapshot: JudgmentSnapshot, sources: QrelsSources) -> pl.DataFrame:
    """Return each topic's sample: that of the pool, or else that of the leading import.

    An import's own strata precede the pool's if the assessors are not a source.
    """
    identifiers = dict(snapshot.track.topics.values_list("pk", "identifier"))
    pool_sample = load_sample(snapshot.track, snapshot.split).with_columns(
        pl.col("topic").replace_strict(identifiers, return_dtype=pl.String).cast(pl.String)
    )
    samples = [
        table.select(*TOPIC_DOCUMENT_COLUMNS, "stratum", is_sampled=pl.col("grade") >= 0)
        for source in sources.ranked_imports
        if "stratum" in list_detail_columns(table := load_table(source.file))
    ]
    imported = pool_sample.clear()
    # Imports that share no document of a topic are parts of one sample, as a copied campaign's are.
    for sample in samples:
        shared_documents = sample.join(imported, TOPIC_DOCUMENT_COLUMNS, "semi")
        imported = pl.concat([imported, _drop_topics(sample, shared_documents)])
    first, second = (pool_sample, imported) if sources.has_assessors else (imported, pool_sample)
    return map_sample(snapshot.track, pl.concat([first, _drop_topics(second, first)]))


def _drop_topics(sample: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    return sample.join(rows, "topic", "anti", maintain_order="left")
