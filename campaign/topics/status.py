"""The release status of a track's splits, and the translation status of its topics."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count
from django.utils import timezone
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from campaign.common.zoned_times import ZonedTime, get_zoned_time
from campaign.models import Split, Topic, TopicText, Track
from campaign.models.topics import TopicQuerySet
from campaign.topics.workflow import RELEASE_FIELDS


@dataclass
class SplitStatus:
    split: Split
    release_at: ZonedTime | None
    topics: int
    # The number of published texts per language.
    texts: Counter[str]
    stale: int

    @property
    def is_released(self) -> bool:
        return self.release_at is not None and self.release_at.instant <= timezone.now()


def get_split_statuses(track: Track, topics: TopicQuerySet) -> list[SplitStatus]:
    """Return a SplitStatus for each split that contains any of `topics`."""
    topic_counts = dict(topics.order_by().values_list("split").annotate(Count("pk")))
    statuses = {
        split: SplitStatus(
            Split(split), get_zoned_time(track, field), topic_counts[split], Counter(), 0
        )
        for split, field in RELEASE_FIELDS.items()
        if split in topic_counts
    }
    texts = (
        TopicText.objects.published()
        .filter(topic__in=topics, topic__split__in=topic_counts)
        .order_by()
    )
    text_counts = texts.values_list("topic__split", "language", "state").annotate(Count("pk"))
    for split, language, state, count in text_counts:
        statuses[split].texts[language] += count
        statuses[split].stale += count if state == TopicText.State.STALE else 0
    return list(statuses.values())


def get_task_topic_languages(track: Track) -> list[str]:
    """Return the distinct `topic_languages` of the tasks of `track`."""
    language_lists = track.tasks.values_list("topic_languages", flat=True)
    return list(dict.fromkeys(code for codes in language_lists for code in codes))


def get_track_topic_languages(track: Track) -> list[str]:
    """Return the sorted language codes of the track's texts and its tasks' `topic_languages`."""
    text_languages = TopicText.objects.filter(topic__track=track).order_by().values_list("language")
    return sorted(
        {*(code for (code,) in text_languages.distinct()), *get_task_topic_languages(track)}
    )


@dataclass(frozen=True)
class TranslationStatus:
    label: str | Promise
    tone: str = ""


MISSING = TranslationStatus(_("Missing"))
ORIGINAL = TranslationStatus(_("Original"), "good")
STALE_DRAFT = TranslationStatus(_("Stale draft"), "warn")
STATUS_BY_TEXT_STATE = {
    state: TranslationStatus(TopicText.State(state).label, tone)
    for state, tone in {"draft": "busy", "final": "good", "stale": "warn"}.items()
}


def get_translation_status(topic: Topic, language: str) -> TranslationStatus:
    text, original = topic.get_text(language), topic.original
    if text is None:
        return MISSING
    if text is original:
        return ORIGINAL
    is_outdated = original and text.original_version < original.version
    return (
        STALE_DRAFT if is_outdated and text.state == "draft" else STATUS_BY_TEXT_STATE[text.state]
    )
