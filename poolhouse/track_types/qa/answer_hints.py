"""Known answers as hints for assessors. A match never sets a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

from campaign.models import Role, Topic, User
from campaign.models.permissions import get_user_permissions
from cranfield.languages import get_base_language
from cranfield.qa import patterns

KNOWN_ANSWER_HINT, PATTERN_HINT = "known", "pattern"
STRIPPED_CHARACTERS = " .,;:!?\"'“”„‘’«»。"


@dataclass(frozen=True)
class KnownAnswers:
    """The combined AnswerKey fields of all regional variants of one language."""

    answers: list[str]
    patterns: list[str]
    has_none: bool


def get_known_answers(user: User, topic: Topic, language: str) -> KnownAnswers | None:
    """Return the known answers in `language`, or None if absent or withheld from `user`."""
    if is_answer_key_withheld(user, topic):
        return None
    keys = [
        key
        for key in topic.keys.all()
        if get_base_language(key.language) == get_base_language(language)
    ]
    if not keys:
        return None
    answers = [answer for key in keys for answer in key.answers]
    # Use one key's patterns: each key is validated alone, and a union could exceed the regular
    # expression size limit.
    key_patterns = next(
        (key.patterns for key in keys if key.language == language), keys[0].patterns
    )
    return KnownAnswers(answers, key_patterns, all(key.has_none for key in keys))


def is_answer_key_withheld(user: User, topic: Topic) -> bool:
    is_participant = topic.track.campaign_id in get_user_permissions(user).get_joined_campaign_ids(
        Role.Kind.MEMBER
    )
    return is_participant and not topic.track.is_overseen_by(user)


def compute_answer_hints(known_answers: KnownAnswers | None, answers: Sequence[str]) -> list[str]:
    """Return KNOWN_ANSWER_HINT, PATTERN_HINT or an empty string for each of `answers`."""
    if known_answers is None:
        return [""] * len(answers)
    normalized_answers = {
        known_answer.casefold().strip(STRIPPED_CHARACTERS) for known_answer in known_answers.answers
    }
    return [
        KNOWN_ANSWER_HINT
        if answer.casefold().strip(STRIPPED_CHARACTERS) in normalized_answers
        else PATTERN_HINT
        if matches_pattern
        else ""
        for answer, matches_pattern in zip(
            answers, patterns.match_answers(known_answers.patterns, answers), strict=True
        )
    ]
