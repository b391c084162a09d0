"""A translator's work in one language: its progress, uploads, and confirming stale texts."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.db.models import Count, F, OuterRef, Prefetch, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.common.text_diff import DiffSegment, diff_words
from campaign.models import Campaign, RequestUser, Topic, TopicText, Track, User
from campaign.models.topics import TopicQuerySet
from campaign.topics.access import get_translator_languages
from campaign.topics.downloads import TOPIC_FILE_FORMATS, TopicDownload
from campaign.topics.imports import TopicFile, TopicImportReport, read_topic_file, store_topic_file
from campaign.topics.status import MISSING, get_track_topic_languages
from campaign.topics.workflow import EditConflict
from cranfield.diagnostics import Report
from cranfield.formats import topics as formats
from cranfield.formats.topics.conversations import remove_turn_answers
from cranfield.formats.topics.topic import TEXT_FIELDS
from cranfield.languages import get_language_name

MISSING_STATE = "missing"
TRANSLATION_STATES = {MISSING_STATE: MISSING.label} | {
    state: TopicText.State(state).label for state in ("draft", "stale", "final")
}
# The keys of `TOPIC_FILE_FORMATS` that keep every field, and the language of each text.
TRANSLATION_FORMATS = ("tsv", "xml", "jsonl")


@dataclass
class TranslationProgress:
    """The number of a track's accepted topics in each of `TRANSLATION_STATES`, in one language."""

    track: Track
    language: str
    missing: int = 0
    draft: int = 0
    stale: int = 0
    final: int = 0

    @property
    def total(self) -> int:
        return self.missing + self.draft + self.stale + self.final


def list_translation_progress(campaign: Campaign, user: RequestUser) -> list[TranslationProgress]:
    """Return an entry for each track and language in which `user` has a topic to translate.

    A manager has every language of the track's tasks and texts.
    """
    own_languages = get_translator_languages(user, campaign.pk)
    topics = Topic.objects.accepted().filter(track__campaign=campaign).order_by()
    topic_counts: dict[int, dict[str, int]] = defaultdict(dict)
    for track_id, code, count in topics.values_list("track", "original_language").annotate(
        Count("pk")
    ):
        topic_counts[track_id][code] = count
    texts = TopicText.objects.filter(topic__in=topics).exclude(
        language=F("topic__original_language")
    )
    state_counts: dict[tuple[int, str], dict[str, int]] = defaultdict(dict)
    rows = texts.order_by().values_list("topic__track", "language", "state").annotate(Count("pk"))
    for track_id, code, state, count in rows:
        state_counts[track_id, code][state] = count
    entries = []
    for track in campaign.tracks.all():
        if track.type.item_import_tab:
            # Its topics are only batches of items, with no wording of their own.
            continue
        managed_languages = get_track_topic_languages(track) if track.is_managed_by(user) else []
        for code in dict.fromkeys([*own_languages, *managed_languages]):
            counts_by_original, counts = topic_counts[track.pk], state_counts[track.pk, code]
            if total := sum(counts_by_original.values()) - counts_by_original.get(code, 0):
                entries.append(
                    TranslationProgress(track, code, total - sum(counts.values()), **counts)
                )
    return entries


def get_topics_to_translate(track: Track, language: str, state: str = "") -> TopicQuerySet:
    """Return the accepted topics whose original is not in `language`, optionally by `state`.

    Each topic's `texts` are only the original and that translation.
    """
    translations = TopicText.objects.filter(topic=OuterRef("pk"), language=language)
    texts = TopicText.objects.filter(language__in=[language, F("topic__original_language")])
    topics = (
        track.topics.accepted()
        .exclude(original_language=language)
        .alias(
            translation_state=Coalesce(Subquery(translations.values("state")), Value(MISSING_STATE))
        )
        .prefetch_related(Prefetch("texts", texts))
    )
    return topics.filter(translation_state=state) if state else topics


def find_next_unfinished_topic(topic: Topic, language: str) -> Topic | None:
    """Return the first topic after `topic` whose translation is not final, or None."""
    topics = get_topics_to_translate(topic.track, language).filter(pk__gt=topic.pk)
    return topics.exclude(translation_state=TopicText.State.FINAL).first()  # type: ignore[misc]


def diff_original(topic: Topic, language: str) -> dict[str, list[DiffSegment]]:
    """Return, by field, how the original has changed since its stale translation was final."""
    text, original = topic.get_text(language), topic.original
    if not (text and original and text.previous_original) or text.state != TopicText.State.STALE:
        return {}
    return {
        name: diff_words(text.previous_original[name], getattr(original, name))
        for name in TEXT_FIELDS
        if text.previous_original[name] != getattr(original, name)
    }


def get_stale_original_versions(track: Track, language: str) -> dict[int, int]:
    """Map the primary key of each topic with a stale translation to its original's version."""
    originals = TopicText.objects.filter(
        topic__in=get_topics_to_translate(track, language, TopicText.State.STALE),
        language=F("topic__original_language"),
    )
    return dict(originals.values_list("topic", "version"))


@transaction.atomic
def confirm_translations(
    track: Track, language: str, original_versions: Mapping[int, int] | None, *, actor: User | None
) -> list[str]:
    """Make stale translations final without changing their wording. Return their topics' ids.

    `original_versions` maps topic primary keys to the version of the original that `actor` read.
    None selects every stale text. A topic without a stale text is skipped. Raises EditConflict,
    and confirms nothing, if an original has a different version.
    """
    lock_row(track)
    current_versions = get_stale_original_versions(track, language)
    read_versions = current_versions if original_versions is None else original_versions
    texts = list(
        TopicText.objects.filter(
            topic__in=list(current_versions.keys() & read_versions.keys()), language=language
        ).select_related("topic")
    )
    topic_pks_by_version = defaultdict(list)
    for text in texts:
        if read_versions[text.topic_id] != current_versions[text.topic_id]:
            reason = _(
                "Nothing was confirmed, because the original of topic %(id)s has changed again. "
                "Check the translation against it."
            )
            raise EditConflict(reason % {"id": text.topic.identifier})
        topic_pks_by_version[current_versions[text.topic_id]].append(text.topic_id)
    for version, topic_pks in topic_pks_by_version.items():
        TopicText.objects.filter(topic__in=topic_pks, language=language).update(
            state=TopicText.State.FINAL, original_version=version, version=F("version") + 1
        )
    if topic_ids := [text.topic.identifier for text in texts]:
        details = {"language": language, "topics": topic_ids}
        record_event(track.campaign, actor, "topics.translations_confirmed", track, **details)
    return topic_ids


def import_translations(
    track: Track,
    source: Path | File,
    *,
    language: str,
    encoding: str | None = None,
    confirm: str = "",
    dry_run: bool = False,
    actor: User | None,
) -> TopicImportReport:
    """Import the `language` texts of `source`, for topics of both splits.

    Unlike `import_topics`, this cannot add a topic, or change an original, another language or a
    topic's answers. Raises InputError for an id that is not among `get_topics_to_translate`.
    """
    topic_file = read_topic_file(
        track, source, language=language, strip_zeros=False, encoding=encoding
    )
    with transaction.atomic():
        lock_row(track)
        texts = _select_translations(track, topic_file, language)
        return store_topic_file(
            track,
            TopicFile(texts, topic_file.report),
            split=None,
            confirm=confirm,
            dry_run=dry_run,
            actor=actor,
        )


def _select_translations(track: Track, topic_file: TopicFile, language: str) -> list[formats.Topic]:
    report, language_name = topic_file.report, get_language_name(language)
    topics = {topic.identifier: topic for topic in get_topics_to_translate(track, language)}
    original_ids = set(
        track.topics.accepted()
        .filter(original_language=language)
        .values_list("identifier", flat=True)
    )
    texts = []
    for text in topic_file.texts:
        params = {"id": text.id, "language": language_name}
        if text.language != language:
            reason = _("this text of topic %(id)s is not in %(language)s") % params
            report.warn("other language", reason, _("It was left out."), text.line)
        elif text.id in original_ids:
            reason = _("the original of topic %(id)s is in %(language)s") % params
            report.warn("original", reason, _("It was left out."), text.line)
        elif text.id not in topics:
            reason = _("there is no topic %(id)s to translate") % params
            remedy = _("Use the ids that the list of translations shows.")
            report.error("unknown topic", reason, remedy, text.line)
        else:
            texts.append(_keep_original_fields(text, topics[text.id], report))
    # A name is often the same in two languages, but a whole file is not.
    if len(texts) > 1 and all(_equals_original(text, topics[text.id]) for text in texts):
        reason = _("every text is the same as its original")
        remedy = _("Put the translations in the columns title, description and narrative.")
        report.error("not translated", reason, remedy)
    report.raise_errors()
    if not texts:
        reason = _("%(file)s has no translation into %(language)s.")
        raise ValidationError(reason % {"file": report.file, "language": language_name})
    return texts


def _keep_original_fields(text: formats.Topic, topic: Topic, report: Report) -> formats.Topic:
    """Return `text` with only those `extra` fields of the original that a translator may read.

    Teams would get any other field, such as a column of notes.
    """
    original_extra = remove_turn_answers(text.id, topic.original.extra if topic.original else {})
    if other_names := sorted(text.extra.keys() - original_extra.keys()):
        reason = _("these fields are not for translation: %s") % ", ".join(other_names[:20])
        report.warn("other fields", reason, _("They were left out."), text.line)
    return replace(
        text, extra={name: text.extra[name] for name in text.extra if name in original_extra}
    )


def _equals_original(text: formats.Topic, topic: Topic) -> bool:
    return all(getattr(text, name) == getattr(topic.original, name, "") for name in TEXT_FIELDS)


def build_translation_download(
    track: Track, language: str, *, originals: bool = False, format: str = "tsv"
) -> TopicDownload:
    """Return a file of the `language` translations, drafts included, or of their `originals`."""
    if format not in TRANSLATION_FORMATS:
        reason = _("format must be one of %(formats)s, got “%(format)s”.")
        raise ValidationError(
            reason % {"formats": ", ".join(TRANSLATION_FORMATS), "format": format}
        )
    file_topics = [
        formats.Topic(
            topic.identifier,
            **{name: getattr(text, name) for name in TEXT_FIELDS},
            language=text.language,
            extra=remove_turn_answers(topic.identifier, text.extra),
        )
        for topic in get_topics_to_translate(track, language)
        if (text := topic.original if originals else topic.get_text(language))
    ]
    if not file_topics:
        raise ValidationError(_("There are no texts to download yet."))
    try:
        content = formats.write_topics(file_topics, format)
    except formats.UnwritableTopicError as error:
        raise ValidationError(str(error)) from error
    file_format = TOPIC_FILE_FORMATS[format]
    file_name = f"{track.slug}-{'originals' if originals else language}.{file_format.suffix}"
    return TopicDownload(content, file_name, f"{file_format.content_type}; charset=utf-8")
