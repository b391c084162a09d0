"""Checks of a topic file against the track's topics, where id mismatches are still detectable."""

from pathlib import Path

from django.core.exceptions import ValidationError
from django.core.files import File
from django.utils.translation import gettext as _

from campaign.models import Topic, TopicText, Track
from campaign.storage.files import compute_sha256
from campaign.topics.revisions import TEXT_CONTENT_FIELDS, diff_text_fields
from cranfield import languages
from cranfield.diagnostics import Report
from cranfield.formats import topics as formats
from cranfield.formats.files import open_source
from cranfield.formats.ids import strip_leading_zeros
from cranfield.topic_ids import match_ignoring_leading_zeros


def require_not_documents(track: Track, source: Path | File) -> None:
    """Raise ValidationError if `source` has the SHA-256 of a document batch of the campaign.

    A JSON or tabular document file also parses as topics, and importing it would disclose
    restricted documents to teams.
    """
    if isinstance(source, Path):
        with open_source(source) as stream:
            digest = compute_sha256(stream)
    else:
        digest = compute_sha256(source)
    if collection := track.campaign.collections.filter(batches__sha256=digest).first():
        reason = _("This file holds the documents of “%(collection)s”. Choose a file of topics.")
        raise ValidationError(reason % {"collection": collection})


def check_extra_fields(file_texts: list[formats.Topic], report: Report) -> None:
    """Warn about `extra` fields, since spreadsheets often have a column of internal notes."""
    if field_names := sorted({name for topic in file_texts for name in topic.extra}):
        reason = _("teams also get these fields: %s") % ", ".join(field_names[:20])
        remedy = _(
            "If one is not for them, upload the file without it and choose "
            "“Remove the fields that the file lacks”."
        )
        report.warn("other fields", reason, remedy)


def check_against_track(
    file_texts: list[formats.Topic],
    existing_topics: dict[str, Topic],
    stored_texts: dict[str, dict[str, TopicText]],
    split: str | None,
    report: Report,
) -> None:
    original_languages = {
        topic.original_language for topic in existing_topics.values() if topic.split == split
    }
    is_translation = bool(original_languages) and original_languages.isdisjoint(
        text.language for text in file_texts
    )
    for file_text in file_texts:
        topic, message_params = existing_topics.get(file_text.id), {"id": file_text.id}
        if topic is None:
            if is_translation:
                message_params["language"] = languages.get_language_name(str(file_text.language))
                reason = (
                    _("topic %(id)s is new, and has a text only in %(language)s") % message_params
                )
                remedy = _("If it translates another topic, delete it and give it that one's id.")
                report.warn("new topic", reason, remedy, file_text.line)
        elif split and topic.split != split:
            reason = _("topic %(id)s is already a %(split)s topic") % {
                "split": topic.split,
                **message_params,
            }
            remedy = _(
                "Choose that split, move the topic on its page, or give test and training topics "
                "ids of their own."
            )
            report.error("other split", reason, remedy, file_text.line)
        elif topic.state != Topic.State.ACCEPTED:
            _check_unaccepted_topic(file_text, topic, stored_texts[file_text.id], report)


def _check_unaccepted_topic(
    file_text: formats.Topic, topic: Topic, stored_texts: dict[str, TopicText], report: Report
) -> None:
    message_params = {"id": file_text.id, "state": topic.get_state_display().lower()}
    original = stored_texts.get(topic.original_language)
    field_values = {name: getattr(file_text, name) for name in TEXT_CONTENT_FIELDS}
    if (
        original
        and original.language == file_text.language
        and diff_text_fields(original, field_values)
    ):
        reason = _("a %(state)s topic with other wording has the id %(id)s") % message_params
        remedy = _("Give this topic another id, or accept or delete that one first.")
        report.error("id taken", reason, remedy, file_text.line)
    else:
        reason = _("topic %(id)s is %(state)s") % message_params
        report.warn(
            "not accepted", reason, _("Teams get it only if you accept it."), file_text.line
        )


def check_leading_zeros(
    file_topics: list[formats.Topic],
    existing_topics: dict[str, Topic],
    report: Report,
    *,
    require_choice: bool,
) -> None:
    """Report ids with leading zeros, and ids that differ from existing ones only in those.

    Early TREC topics are numbered 051 where their qrels and runs have 51. With `require_choice`, a
    new id with leading zeros raises ValidationError on `strip_zeros` instead of a warning.
    """
    existing_id_by_file_id = match_ignoring_leading_zeros(
        (topic.id for topic in file_topics), existing_topics
    )
    for file_topic in (topic for topic in file_topics if topic.id not in existing_topics):
        message_params = {"id": file_topic.id, "bare": strip_leading_zeros(file_topic.id)}
        if existing_id := existing_id_by_file_id.get(file_topic.id):
            reason = _("topic %(id)s is %(twin)s in this track") % {
                "twin": existing_id,
                **message_params,
            }
            remedy = (
                _("Write the ids as the track has them, or import with zeros stripped.")
                if message_params["bare"] == existing_id
                else _("Write the ids as the track has them.")
            )
            report.error("leading zeros differ", reason, remedy, file_topic.line)
        elif message_params["bare"] != file_topic.id:
            if require_choice:
                question = _(
                    "Ids such as %(id)s have leading zeros, where runs and qrels often have "
                    "%(bare)s. Ids cannot change later, so choose whether to strip them."
                )
                raise ValidationError({"strip_zeros": question % message_params})
            reason = _("topic %(id)s will not match %(bare)s in runs and qrels") % message_params
            remedy = _("If they have no zeros, delete it and import with zeros stripped.")
            report.warn("leading zeros", reason, remedy, file_topic.line)
