"""The order in which a topic's texts are shown to an assessor."""

from collections.abc import Callable, Sequence

from django.db.models import OuterRef, StringAgg, Subquery, Value

from assessments.models import Assignment
from campaign.models import TopicText
from cranfield import languages


def sort_texts(assignment: Assignment, assessor_languages: Sequence[str]) -> list[TopicText]:
    """Return the topic's texts, starting with the one that the judging screen opens on."""
    get_rank = _build_ranker(assignment, assessor_languages)

    def get_sort_key(text: TopicText) -> tuple[bool, tuple[int, bool, str]]:
        # A draft or stale translation may differ in meaning from the original.
        is_original = text.language == assignment.topic.original_language
        return text.state != TopicText.State.FINAL and not is_original, get_rank(text.language)

    return sorted(assignment.topic.texts.all(), key=get_sort_key)


def select_final_languages() -> Subquery:
    """Return a subquery for assignments: the final topic texts' languages, space-separated."""
    texts = TopicText.objects.filter(topic=OuterRef("topic"), state=TopicText.State.FINAL)
    joined = texts.order_by().values("topic").annotate(codes=StringAgg("language", Value(" ")))
    return Subquery(joined.values("codes"))


def get_default_language(assignment: Assignment, assessor_languages: Sequence[str]) -> str:
    """Return the language of the first text of `sort_texts`, without a query.

    `assignment` is annotated with `final_languages=select_final_languages()`.
    """
    final_languages = (assignment.final_languages or "").split()  # type: ignore[attr-defined]
    candidates = [assignment.topic.original_language, *final_languages]
    return min(candidates, key=_build_ranker(assignment, assessor_languages))


def _build_ranker(
    assignment: Assignment, assessor_languages: Sequence[str]
) -> Callable[[str], tuple[int, bool, str]]:
    preferred = [*assessor_languages, assignment.language, assignment.topic.original_language]
    base_languages = [languages.get_base_language(code) for code in preferred]

    def get_rank(language: str) -> tuple[int, bool, str]:
        base = languages.get_base_language(language)
        return (
            base_languages.index(base) if base in base_languages else len(base_languages),
            language not in preferred,
            language,
        )

    return get_rank
