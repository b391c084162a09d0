"""Building the topic files that teams download."""

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.utils.choices import CallableChoiceIterator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from campaign.common.validators import parse_language_code
from campaign.models import RequestUser, Split, Task, TopicImage, TopicText, Track
from campaign.models.topics import TopicQuerySet
from campaign.storage.files import open_file
from campaign.topics.imports import IMAGES_FIELD
from campaign.track_types import TRACK_TYPES, TopicFileFormat
from cranfield import languages
from cranfield.formats.topics import Topic, UnwritableTopicError, write_topics
from cranfield.formats.topics.conversations import remove_turn_answers

TOPIC_FILE_FORMATS = {
    "trec": TopicFileFormat(gettext_lazy("TREC"), "txt", "text/plain"),
    # Pyserini chooses its reader by the suffix. Spreadsheets, which would evaluate a query that
    # starts with =, are not the default application for .txt.
    "queries": TopicFileFormat(
        gettext_lazy("Queries, for PyTerrier and Anserini"), "queries.txt", "text/plain"
    ),
    "xml": TopicFileFormat(gettext_lazy("CLEF XML"), "xml", "application/xml"),
    "tsv": TopicFileFormat(
        gettext_lazy("TSV, for spreadsheets"), "tsv", "text/tab-separated-values"
    ),
    "jsonl": TopicFileFormat(gettext_lazy("JSON Lines"), "jsonl", "application/jsonl"),
}


def get_topic_formats(track: Track | None = None) -> dict[str, TopicFileFormat]:
    """Return the formats of `track` by name, or those of all track types."""
    track_types = [track.type] if track else TRACK_TYPES.values()
    own_formats = (item for track_type in track_types for item in track_type.topic_formats.items())
    return dict(own_formats) | TOPIC_FILE_FORMATS


def get_topic_format_choices(track: Track | None = None) -> list[tuple[str, object]]:
    return [(name, file_format.label) for name, file_format in get_topic_formats(track).items()]


# Lazy, because track types are registered after this module may be imported.
FORMAT_CHOICES: Any = CallableChoiceIterator(get_topic_format_choices)


class TopicDownload(NamedTuple):
    content: bytes
    name: str
    content_type: str


def get_downloadable_topics(track: Track, user: RequestUser) -> TopicQuerySet:
    """Return the topics that `user` may download: released, or accepted for a track manager."""
    topics = track.topics.visible_to(user)
    return topics.accepted() if track.is_managed_by(user) else topics.released()


def build_topic_download(
    track: Track,
    user: RequestUser,
    *,
    language: str,
    split: str = Split.TEST,
    format: str = "trec",
    task: Task | None = None,
) -> TopicDownload:
    """Return a file of the `split` topics that have a published text in `language`.

    The file is a zip archive if any topic has example images. Raises ValidationError if the track
    does not support `format`, no topic matches, or a topic cannot be written in `format`.
    """
    language = parse_language_code(language)
    if (file_format := get_topic_formats(track).get(format)) is None:
        raise ValidationError(_("That format is for another kind of track. Choose another."))
    topics = get_downloadable_topics(track, user).filter(split=split)
    if task:
        topics = topics.filter(pk__in=task.get_topics())
    texts = TopicText.objects.published().filter(topic__in=topics, language=language)
    images_by_topic = defaultdict(list)
    for image in TopicImage.objects.filter(topic__in=texts.values("topic")).select_related("topic"):
        images_by_topic[image.topic_id].append(image)
    ordered_texts = texts.select_related("topic").order_by("topic")
    file_topics = [
        convert_to_file_topic(text, track, images_by_topic.get(text.topic_id, []))
        for text in ordered_texts
    ]
    # Turn answers are removed for managers too, because they forward this file to teams.
    file_topics = [
        replace(topic, extra=remove_turn_answers(topic.id, topic.extra)) for topic in file_topics
    ]
    if not file_topics:
        reason = _("No %(split)s topics in %(language)s have been released.")
        raise ValidationError(
            reason % {"split": split, "language": languages.get_language_name(language)}
        )
    if file_format.write:
        content = file_format.write(file_topics, (task or track).document_languages or [language])
    else:
        try:
            content = write_topics(file_topics, format)
        except UnwritableTopicError as error:
            raise ValidationError(str(error)) from error
    stem = f"{(task or track).slug}-{split}-{language}"
    if not images_by_topic:
        return TopicDownload(
            content, f"{stem}.{file_format.suffix}", f"{file_format.content_type}; charset=utf-8"
        )
    zip_buffer = io.BytesIO()
    with zipfile.ZipFile(zip_buffer, "w") as archive:
        archive.writestr(f"{stem}.{file_format.suffix}", content, zipfile.ZIP_DEFLATED)
        for image in (image for group in images_by_topic.values() for image in group):
            with open_file(image.file) as file:
                archive.writestr(get_image_archive_path(image), file.read())
    return TopicDownload(zip_buffer.getvalue(), f"{stem}.zip", "application/zip")


def convert_to_file_topic(text: TopicText, track: Track, images: list[TopicImage]) -> Topic:
    """Convert `text` to a cranfield Topic, with its question type and image paths in `extra`."""
    extra = text.extra | track.type.get_topic_attributes(text.topic)
    if images:
        extra[IMAGES_FIELD] = list(map(get_image_archive_path, images))
    text_fields = text.title, text.description, text.narrative
    return Topic(text.topic.identifier, *text_fields, text.language, extra)


def get_image_archive_path(image: TopicImage) -> str:
    """Return a generated path: `image.name` may be unsafe, or identify a relevant document."""
    safe_topic_id = re.sub(r"[^\w-]", "_", image.topic.identifier[:60])
    return f"images/{safe_topic_id}-{image.pk}.{image.content_type.removeprefix('image/')}"
