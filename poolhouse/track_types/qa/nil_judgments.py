"""Computing which questions have no answer in each target language, and so where NIL is right.

A question has no answer in a language unless its answer key in that language has one, or an answer
from a document in that language was judged right.
"""

from dataclasses import dataclass
from typing import Any

import polars as pl

from assessments.judgments.snapshot import get_cached_snapshot
from assessments.models import JudgmentImport
from assessments.qrels.aggregation import aggregate_grades, select_sources
from campaign.documents.ids import locate_track_documents
from campaign.models import AnswerKey, QrelsVersion, Track
from campaign.storage.files import load_table
from cranfield.languages import get_base_language
from cranfield.qa.answers import GRADE_BY_VERDICT, decode_item_names


@dataclass(frozen=True)
class NilJudgments:
    question_types: dict[str, str]
    no_answer: dict[str, list[str]]
    # (question, language) pairs that have no known answer, but an answer that was judged right.
    overturned: list[tuple[str, str]]

    def get_version_fields(self) -> dict[str, Any]:
        return {"question_types": self.question_types, "no_answer": self.no_answer}


def compute_nil_judgments(track: Track, split: str, qrels: pl.DataFrame) -> NilJudgments:
    questions = track.topics.accepted().filter(split=split)
    types = dict(questions.values_list("identifier", "question_type"))
    keys = AnswerKey.objects.filter(topic__in=questions)
    key_rows = list(keys.values_list("topic__identifier", "language", "has_none"))
    pairs_with_known_answer = {
        (topic, get_base_language(code)) for topic, code, has_none in key_rows if not has_none
    }
    # A language without any answer key has no expectation to overturn.
    languages_with_keys = {get_base_language(code) for _topic, code, _has_none in key_rows}
    correct_answers = decode_item_names(qrels.filter(grade=GRADE_BY_VERDICT["R"]))
    located_answers = correct_answers.join(
        locate_track_documents(track, correct_answers["document"]), "document"
    )
    pairs_with_correct_answer = set(located_answers.select("topic", "language").rows())
    no_answer: dict[str, list[str]] = {}
    overturned = []
    for code in track.document_languages:
        topics_without_known_answer = [
            topic
            for topic in types
            if (topic, get_base_language(code)) not in pairs_with_known_answer
        ]
        no_answer[code] = [
            topic
            for topic in topics_without_known_answer
            if (topic, code) not in pairs_with_correct_answer
        ]
        if get_base_language(code) in languages_with_keys:
            overturned += [
                (topic, code)
                for topic in topics_without_known_answer
                if (topic, code) in pairs_with_correct_answer
            ]
    return NilJudgments(types, no_answer, overturned)


def compute_current_nil_judgments(track: Track, split: str) -> NilJudgments:
    """Return the NIL judgments of a version frozen now with the newest one's sources and rule."""
    sources, rule = select_sources(track, split), str(QrelsVersion.Rule.PRIMARY)
    if latest_version := QrelsVersion.objects.get_latest_frozen(track, split):
        current_imports = JudgmentImport.objects.current(track, split)
        model_source_names = [
            source.name for source in current_imports if source.name in latest_version.model_imports
        ]
        sources, rule = (
            select_sources(track, split, [*sources.kinds_by_name, *model_source_names]),
            latest_version.rule,
        )
    correct_answers = get_cached_snapshot(track, split).get_derived_table(
        "correct_answers",
        (rule, [source.file.name for source in sources.ranked_imports]),
        lambda snapshot: aggregate_grades(snapshot, sources, rule).filter(
            grade=GRADE_BY_VERDICT["R"]
        ),
    )
    return compute_nil_judgments(track, split, correct_answers)


def has_outdated_answer_keys(version: QrelsVersion) -> bool:
    """Return whether questions, types or answer keys changed in a way that affects `version`."""
    current = compute_nil_judgments(version.track, version.split, load_table(version.file))
    return (current.question_types, current.no_answer) != (
        version.question_types,
        version.no_answer,
    )
