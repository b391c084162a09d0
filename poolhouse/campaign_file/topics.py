"""Merging a track's topics and example images."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from django.db import transaction

from campaign.common.locks import lock_row
from campaign.models import Topic, TopicText, Track
from campaign.models.imports import LoadRecord
from campaign.topics.changes import EXTRA_PREFIX, compute_digest, flatten_text
from campaign.topics.images import get_image_digests, import_images
from campaign.topics.imports import TopicFile, get_stored_texts, read_topic_file, store_topic_file
from cranfield.diagnostics import Report
from cranfield.formats import topics as formats
from cranfield.formats.topics.topic import TEXT_FIELDS
from poolhouse.campaign_file.merge import CampaignMerge, KeyLocation
from poolhouse.campaign_file.schema import SPLIT_KEYS, Section
from poolhouse.campaign_file.track_types import CAMPAIGN_FILE_EXTENSIONS

KEY_ACTIONS = ("answers.changed", "answers.imported", "questions.typed")
TOPIC_DEFAULTS = {"split": "test", "question_type": Topic.QuestionType.FACTOID}

# The non-empty fields of one text, as `flatten_text` returns them.
TextFields = dict[str, Any]


class TopicLoader:
    """Reads the topic files of a track's `section`. Where files overlap, the later one wins."""

    def __init__(
        self,
        merge: CampaignMerge,
        record: LoadRecord,
        location: KeyLocation,
        track: Track,
        section: Section,
    ) -> None:
        self.merge, self.record, self.location = merge, record, location
        self.track, self.section = track, section
        self.files: list[tuple[KeyLocation, str, TopicFile]] = []
        self.texts: dict[str, dict[str, TextFields]] = defaultdict(lambda: defaultdict(dict))
        self.types: dict[str, str] = {}
        self.splits: dict[str, str] = {}
        self.locations: dict[str, KeyLocation] = {}
        self.added_ids: set[str] = set()
        # The file's topics that were deleted on the site, and stay deleted.
        self.deleted_ids: set[str] = set()
        for split, (key, _qrels_key) in SPLIT_KEYS.items():
            for language, path in section.get(key, {}).items():
                self._read_file(location.join(key, language), split, language, path)

    def _read_file(self, location: KeyLocation, split: str, language: str, path: Path) -> None:
        strip_zeros = self.section.get("strip_topic_zeros", False)
        with self.merge.locate_errors(location):
            topic_file = read_topic_file(
                self.track, path, language=language, strip_zeros=strip_zeros
            )
        self.files.append((location, split, topic_file))
        self.types |= topic_file.question_types
        for text in topic_file.texts:
            if self.splits.setdefault(text.id, split) != split:
                reason = f"topic {text.id} is already a {self.splits[text.id]} topic"
                remedy = "Give test and training topics ids of their own."
                topic_file.report.error("other split", reason, remedy, text.line)
            self.texts[text.id][str(text.language)] |= flatten_text(text)
            label = self.location.extend("topics", text.id).label
            self.locations.setdefault(text.id, KeyLocation(label, location.keys))
        topic_file.report.raise_errors()

    def get_location(self, identifier: str, *names: str) -> KeyLocation:
        location = self.locations.get(identifier) or self.location.extend("topics", identifier)
        return location.extend(*names)

    @transaction.atomic
    def load_topics(self) -> None:
        lock_row(self.track)
        topics = {topic.identifier: topic for topic in self.track.topics.all()}
        stored_texts = get_stored_texts(self.track)
        texts: dict[str, dict[str, TextFields]] = {}
        types: dict[str, str | None] = {}
        splits: dict[str, str] = {}
        for identifier in self.texts:
            topic = topics.get(identifier)
            if topic is None:
                if self._should_create_topic(identifier):
                    texts[identifier] = self.texts[identifier]
                    splits[identifier] = self.splits[identifier]
                    types[identifier] = self.types.get(identifier)
                continue
            texts[identifier] = self._merge_texts(identifier, stored_texts[identifier])
            splits[identifier] = topic.split
            if self._merge_value(topic, "split", self.splits[identifier], "topic.changed"):
                # store_topic_file rejects a change of split, with an error that names the remedy.
                texts[identifier] = self.texts[identifier]
                splits[identifier] = self.splits[identifier]
            if identifier in self.types and self._merge_value(
                topic, "question_type", self.types[identifier], *KEY_ACTIONS
            ):
                types[identifier] = self.types[identifier]
        added_labels = [
            f"{identifier} ({language})"
            for identifier, languages in texts.items()
            for language in languages
            if language not in stored_texts[identifier]
        ]
        self.merge.list_additions(self.location.extend("topics"), added_labels)
        self._store_files(
            texts,
            {topic_id: question_type for topic_id, question_type in types.items() if question_type},
            splits,
        )
        self.merge.save_record(self.record)

    def _should_create_topic(self, identifier: str) -> bool:
        prefix, digests = f"topics.{identifier}", self.record.digests
        values: dict[str, Any] = {f"{prefix}.split": self.splits[identifier]}
        if identifier in self.types:
            values[f"{prefix}.question_type"] = self.types[identifier]
        for language, fields in self.texts[identifier].items():
            values[f"{prefix}.{language}"] = True
            values |= {f"{prefix}.{language}.{name}": value for name, value in fields.items()}
        is_created = self.resolve_absent(self.get_location(identifier), values, "topic.deleted")
        digests |= {key: compute_digest(value) for key, value in values.items()}
        (self.added_ids if is_created else self.deleted_ids).add(identifier)
        return is_created

    def resolve_absent(self, location: KeyLocation, values: dict[str, Any], action: str) -> bool:
        """Return whether to create an object that the file has and the site lacks.

        `values` has the object's values by record key. It was loaded before if the record has the
        first key. `action` is the audit action that deletes such an object.
        """
        digests = self.record.digests
        return self.merge.resolve_absent(
            location,
            was_loaded=next(iter(values)) in digests,
            file_changed=any(digests.get(key) != compute_digest(values[key]) for key in values),
            deletion_action=action,
        )

    def _merge_value(self, topic: Topic, name: str, file_value: str, *actions: str) -> bool:
        """Return whether the file wins in the field `name` of `topic`."""
        return self.merge.compare(
            self.record,
            f"topics.{topic.identifier}.{name}",
            self.get_location(topic.identifier, name),
            file_value,
            getattr(topic, name),
            default=TOPIC_DEFAULTS[name],
            was_edited=partial(self.merge.history.has_action, *actions),
        )

    def _merge_texts(
        self, identifier: str, stored_texts: dict[str, TopicText]
    ) -> dict[str, TextFields]:
        """Return, by language, the fields of an existing topic in which the file wins."""
        texts = {}
        for language, fields in self.texts[identifier].items():
            prefix = f"topics.{identifier}.{language}"
            location = self.get_location(identifier, language)
            values = {prefix: True} | {f"{prefix}.{name}": fields[name] for name in fields}
            if language in stored_texts:
                site_fields = flatten_text(stored_texts[language])
                was_edited = partial(self._was_text_edited, identifier, language)
                fields = {
                    name: value
                    for name, value in fields.items()
                    if self.merge.compare(
                        self.record,
                        f"{prefix}.{name}",
                        location.extend(name),
                        value,
                        site_fields.get(name),
                        was_edited=was_edited,
                    )
                }
                if fields:
                    texts[language] = fields
            elif self.resolve_absent(location, values, "topics.texts_deleted"):
                texts[language] = fields
            self.record.digests |= {key: compute_digest(value) for key, value in values.items()}
        return texts

    def _was_text_edited(self, identifier: str, language: str) -> bool:
        has_action, subject = self.merge.history.has_action, f"{identifier} ({language})"
        return (
            has_action("topictext.created", "topictext.changed", subject=subject)
            or has_action("topic.created", subject=identifier)
            or has_action("topics.imported")
        )

    def _store_files(
        self, texts: dict[str, dict[str, TextFields]], types: dict[str, str], splits: dict[str, str]
    ) -> None:
        """Store each file's part of `texts` and `types`. The first pass only checks them."""
        for location, file_split, topic_file in self.files:
            for split in SPLIT_KEYS:
                split_file = TopicFile([], Report(topic_file.report.file))
                for text in topic_file.texts:
                    if splits.get(text.id) != split:
                        continue
                    if text.id in types:
                        split_file.question_types[text.id] = types[text.id]
                    if (fields := texts[text.id].get(str(text.language))) is not None:
                        split_file.texts.append(_replace_fields(text, fields))
                if not (split_file.texts or split_file.question_types):
                    continue
                if split == file_split:
                    split_file.report = topic_file.report
                with self.merge.locate_errors(location):
                    report = store_topic_file(
                        self.track,
                        split_file,
                        split=split,
                        dry_run=not self.merge.is_applying,
                        actor=None,
                    )
                # The qrels are refused later if their leading zeros differ.
                if SPLIT_KEYS[split][1] in self.section:
                    report.problems = [
                        problem for problem in report.problems if problem.kind != "leading zeros"
                    ]
                self.merge.print_warnings(report)
                self.merge.has_changed_qrels_inputs = True

    def load_images(self) -> None:
        for identifier, paths in self.section.get("example_images", {}).items():
            if identifier in self.deleted_ids:
                continue
            topic = self.track.topics.filter(identifier=identifier).first()
            stored_digests = get_image_digests(topic) if topic else set()
            location, new_paths = self.location.join("example_images", identifier), []
            for path in paths:
                digest = self.merge.get_path_digest(path)
                key = f"topics.{identifier}.images.{digest}"
                image_location = self.get_location(identifier, "images", path.name)
                if digest not in stored_digests and self.resolve_absent(
                    replace(image_location, keys=location.keys), {key: True}, "topic.image_removed"
                ):
                    new_paths.append(path)
                self.record.digests[key] = compute_digest(True)
            self.merge.list_additions(location, [path.name for path in new_paths])
            if self.merge.is_applying and new_paths:
                with self.merge.locate_errors(location):
                    import_images(self.track, identifier, new_paths)
        self.merge.save_record(self.record)

    def load_keys(self) -> None:
        """Merge the track type's own keys. Call it after the tasks, which set the languages."""
        own_extension = CAMPAIGN_FILE_EXTENSIONS.get(self.track.kind)
        allowed_keys = own_extension.keys if own_extension else ()
        for kind, extension in CAMPAIGN_FILE_EXTENSIONS.items():
            for key in extension.keys:
                if key in self.section and key not in allowed_keys:
                    reason = f'only a track with kind = "{kind}" has this key'
                    raise self.merge.file.build_error(self.location.join(key).keys, reason)
        if own_extension:
            own_extension.load(self)
        else:
            self.merge.save_record(self.record)


def _replace_fields(text: formats.Topic, fields: TextFields) -> formats.Topic:
    """Return `text` with only `fields`. Storing it keeps the stored value of every other field."""
    extra = {
        name.removeprefix(EXTRA_PREFIX): fields[name] for name in fields if name not in TEXT_FIELDS
    }
    return replace(text, **{name: fields.get(name, "") for name in TEXT_FIELDS}, extra=extra)
