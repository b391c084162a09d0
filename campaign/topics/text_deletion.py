"""Deleting one language's texts from topics, which keep their other languages and judgments."""

from collections import defaultdict
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.common.validators import parse_language_code
from campaign.models import Topic, TopicText, Track, User
from campaign.models.imports import TopicUpload
from campaign.topics.changes import compute_digest, flatten_text
from campaign.topics.revisions import advance_revision, save_revisions
from cranfield import languages


@dataclass
class TextDeletion:
    """The effect of deleting a selection of texts in `language`."""

    language: str
    texts: list[TopicText]
    # For each topic id that loses its original, the translation that becomes the original.
    new_originals: dict[str, TopicText]
    # The ids of topics whose text is kept, because they have no other text except drafts.
    kept_topics: list[str]
    # The slugs of the tasks that offer topics in this language.
    tasks: list[str]

    @property
    def topics(self) -> list[str]:
        return [text.topic.identifier for text in self.texts]

    @property
    def token(self) -> str:
        """A digest that changes if a text is added to the selection, or edited."""
        texts = [*self.texts, *self.new_originals.values()]
        return compute_digest([(text.pk, text.version) for text in texts])


class DeletionUnconfirmed(ValidationError):
    """Nothing was deleted. Repeating the call with `confirm` equal to `deletion.token` deletes."""

    def __init__(self, message: str, deletion: TextDeletion) -> None:
        super().__init__(message)
        self.deletion = deletion


def select_uploaded_texts(upload: TopicUpload) -> QuerySet[TopicText]:
    """Return the texts that `upload` added and that still exist."""
    id_range = (upload.first_text_id, upload.last_text_id)
    return TopicText.objects.filter(topic__track=upload.track_id, pk__range=id_range)


def plan_text_deletion(
    track: Track, topics: QuerySet[Topic], language: str, upload: TopicUpload | None = None
) -> TextDeletion:
    """Select the `language` texts of `topics`; with `upload`, only those that it added."""
    language = parse_language_code(language)
    candidates = select_uploaded_texts(upload) if upload else TopicText.objects.all()
    selected_texts = candidates.filter(topic__track=track, topic__in=topics, language=language)
    other_texts = TopicText.objects.published().filter(topic__in=selected_texts.values("topic"))
    translations = defaultdict(list)
    for text in other_texts.exclude(language=language).filter(topic__original_language=language):
        translations[text.topic_id].append(text)
    task_slugs = [task.slug for task in track.tasks.all() if language in task.topic_languages]
    deletion = TextDeletion(language, [], {}, [], task_slugs)
    for text in selected_texts.select_related("topic"):
        if language != text.topic.original_language:
            deletion.texts.append(text)
        elif translations[text.topic_id]:
            deletion.texts.append(text)
            deletion.new_originals[text.topic.identifier] = translations[text.topic_id][0]
        else:
            deletion.kept_topics.append(text.topic.identifier)
    if not deletion.texts:
        reason = _("No selected topic has a text in %(language)s.")
        if deletion.kept_topics:
            reason = _(
                "A topic cannot lose its only text, which is in %(language)s. Add another "
                "language first, or delete the topic."
            )
        raise ValidationError(reason % {"language": languages.get_language_name(language)})
    return deletion


@transaction.atomic
def delete_texts(
    track: Track,
    topics: QuerySet[Topic],
    language: str,
    *,
    upload: TopicUpload | None = None,
    confirm: str,
    actor: User | None,
) -> TextDeletion:
    """Delete what `plan_text_deletion` selects, if `confirm` is that plan's token."""
    lock_row(track)
    deletion = plan_text_deletion(track, topics, language, upload)
    if confirm != deletion.token:
        reason = _("Nothing was deleted. Review the %(language)s texts (%(count)d), and confirm.")
        if confirm:
            reason = _(
                "Nothing was deleted, because the %(language)s texts changed after the preview. "
                "Review them (%(count)d), and confirm again."
            )
        message_params = {
            "language": languages.get_language_name(deletion.language),
            "count": len(deletion.texts),
        }
        raise DeletionUnconfirmed(reason % message_params, deletion)
    for text in deletion.texts:
        advance_revision(text.topic, text)
    save_revisions(text.topic for text in deletion.texts)
    _promote_to_originals(list(deletion.new_originals.values()))
    deleted_values = {text.topic.identifier: flatten_text(text) for text in deletion.texts}
    TopicText.objects.filter(pk__in=[text.pk for text in deletion.texts]).delete()
    details = {"language": deletion.language, "texts": deleted_values}
    record_event(track.campaign, actor, "topics.texts_deleted", track, **details)
    return deletion


def _promote_to_originals(texts: list[TopicText]) -> None:
    """Make each text its topic's original. The topic's other texts keep their states."""
    groups = defaultdict(list)
    for text in texts:
        groups[text.language, text.version].append(text.topic_id)
    for (language, version), topic_ids in groups.items():
        Topic.objects.filter(pk__in=topic_ids).update(original_language=language)
        topic_texts = TopicText.objects.filter(topic__in=topic_ids)
        topic_texts.update(original_version=version, previous_original=None)
        topic_texts.filter(language=language).update(state=TopicText.State.FINAL)
