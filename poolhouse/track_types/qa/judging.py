"""Pooling and judging answers, and freezing their verdicts."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from django.utils.translation import gettext as _

from assessments.track_types import JudgingScheme, VersionData
from campaign.models import QrelsVersion, Topic, Track, User
from cranfield.languages import get_language_name
from cranfield.qa.answers import NIL, encode_item_names
from cranfield.qa.qrels import read_verdicts, write_verdicts
lazy from poolhouse.track_types.qa.answer_hints import (
    compute_answer_hints,
    get_known_answers,
    is_answer_key_withheld,
)
lazy from poolhouse.track_types.qa.nil_judgments import (
    compute_nil_judgments,
    has_outdated_answer_keys,
)


class QaJudgingScheme(JudgingScheme):
    pooled_columns = ["topic", "document", "rank", "answer"]
    read_qrels = staticmethod(read_verdicts)
    item_list_script = "js/track-types/qa/answer-list.js"

    def extract_pool_items(self, run: pl.DataFrame) -> pl.DataFrame:
        return encode_item_names(run.filter(pl.col("document") != NIL))

    def write_qrels(self, judgments: pl.DataFrame, track: Track) -> bytes:
        question_types = dict(track.topics.values_list("identifier", "question_type"))
        return write_verdicts(judgments, question_types)

    def get_judging_context(self, user: User, topic: Topic, language: str) -> dict[str, Any]:
        return {
            "known": get_known_answers(user, topic, language),
            "is_withheld": is_answer_key_withheld(user, topic),
        }

    def compute_hints(
        self, user: User, topic: Topic, language: str, answers: Sequence[str]
    ) -> list[str]:
        return compute_answer_hints(get_known_answers(user, topic, language), answers)

    def compute_version_data(self, track: Track, split: str, qrels: pl.DataFrame) -> VersionData:
        nil_judgments, notes = compute_nil_judgments(track, split, qrels), []
        if nil_judgments.no_answer:
            counts = ", ".join(
                f"{get_language_name(code)} {len(ids):,}"
                for code, ids in nil_judgments.no_answer.items()
            )
            notes.append(_("Questions with no answer, where NIL is right: %s.") % counts)
        if nil_judgments.overturned:
            questions = ", ".join(
                f"{topic} ({get_language_name(code)})" for topic, code in nil_judgments.overturned
            )
            notes.append(_("Thought to have none, but answered, so NIL is wrong: %s.") % questions)
        return VersionData(nil_judgments.get_version_fields(), notes)

    def has_outdated_version_data(self, version: QrelsVersion) -> bool:
        return has_outdated_answer_keys(version)
