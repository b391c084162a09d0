"""Validation of baseline options, and their expansion into the settings of each run."""

from dataclasses import astuple, replace
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign.models import Task, TopicImage, TopicText
from cranfield import languages
from cranfield.formats.topics import Topic
from cranfield.merging import Merge
from cranfield.retrieval import Indexing, Search, Weighting, varied_set
from runs.baselines.corpus import get_complete_text_corpora, get_image_corpus
from runs.baselines.fusion import CROSS_VALIDATION_FOLDS, get_training_qrels_version
from runs.baselines.index_store import require_indexable_corpus
from runs.baselines.options import (
    BASELINE_MERGE_METHODS,
    BaselineOptions,
    ImageQuerySource,
    is_cross_language,
)
from runs.models import Dictionary
from runs.scores.jobs import compute_fingerprint


class BaselinePlan:
    """The validated settings. `searches` maps each document language to one Search per run."""

    def __init__(self, task: Task, options: BaselineOptions) -> None:
        self.task, self.options = task, options
        if options.topic_language not in task.topic_languages:
            reason = _("Choose one of the task's: %s.") % ", ".join(task.topic_languages)
            raise ValidationError({"topic_language": reason})
        collections = list(task.collections.all())
        self.corpora = get_complete_text_corpora(collections)
        self.image_corpus = get_image_corpus(collections) if options.images else None
        if options.images and (
            options.images not in ImageQuerySource.values or not self.image_corpus
        ):
            raise ValidationError({"images": _("The task's documents have no images.")})
        for corpus in filter(None, [*self.corpora, self.image_corpus]):
            require_indexable_corpus(corpus)
        self.examples = self._load_example_images()
        self.dictionaries = {
            code: Dictionary.objects.get(pk=pk) for code, pk in options.dictionaries.items()
        }
        self.own_topics = self._load_topics(options.topic_language)
        if not self.own_topics:
            reason = _("None of the task's topics has a final text in %s. Add topics first.")
            raise ValidationError(reason % languages.get_language_name(options.topic_language))
        self.topics = {
            corpus.language: self._get_query_topics(corpus.language) for corpus in self.corpora
        }
        self.searches = {code: self._build_searches(code) for code in self.topics}
        self.merge = self._build_merge() if len(self.corpora) > 1 else None
        is_trained = self.merge and self.merge.method == "logistic"
        self.training = get_training_qrels_version(task) if is_trained else None

    def _load_example_images(self) -> list[TopicImage]:
        if self.options.images != ImageQuerySource.EXAMPLES:
            return []
        images = TopicImage.objects.filter(topic__in=self.task.get_topics()).select_related("topic")
        if not images:
            reason = _("No topic has example images. Add some, or start from the text's results.")
            raise ValidationError({"images": reason})
        return list(images)

    def _load_topics(self, language: str) -> list[Topic]:
        texts = TopicText.objects.published().filter(
            topic__in=self.task.get_topics(), language=language
        )
        rows = texts.order_by("topic").values_list(
            "topic__identifier", "title", "description", "narrative"
        )
        return [Topic(*row, language=language) for row in rows]

    def _get_query_topics(self, code: str) -> list[Topic]:
        options = self.options
        uses_translation = options.translated_topics and is_cross_language(
            code, options.topic_language
        )
        if not uses_translation or code in self.dictionaries:
            return self.own_topics
        translated = {topic.id: topic for topic in self._load_topics(code)}
        return [translated.get(topic.id, topic) for topic in self.own_topics]

    @property
    def translated(self) -> list[str]:
        """The document languages that are searched with the track's translations of the topics."""
        return [code for code, topics in self.topics.items() if topics != self.own_topics]

    def _build_searches(self, code: str) -> list[Search]:
        options, dictionary = self.options, self.dictionaries.get(code)
        if options.varied:
            searches = varied_set(code)
        else:
            search_args = Indexing(code, options.units), Weighting(options.model), options.fields
            searches = [Search(*search_args, feedback_documents=options.feedback_documents)]
        shared_settings: dict[str, Any] = {
            "depth": self.task.depth,
            "topic_language": code if code in self.translated else options.topic_language,
            "dictionaries": (dictionary.name,) if dictionary else (),
        }
        return [replace(search, **shared_settings) for search in searches]

    def _build_merge(self) -> Merge:
        method = self.options.merging
        if method not in BASELINE_MERGE_METHODS:
            raise ValidationError(
                {"merging": _("Choose from %s.") % ", ".join(BASELINE_MERGE_METHODS)}
            )
        if method == "two-step" and self.options.translated_topics:
            reason = _("two-step follows each word through a dictionary. Choose another method.")
            raise ValidationError({"merging": reason})
        return Merge(
            method,
            folds=CROSS_VALIDATION_FOLDS if method == "logistic" else 0,
            depth=self.task.depth,
        )

    def build_run_name(self, searches: list[Search]) -> str:
        """Return a name such as okapi-stems-TD-dict-en-max."""
        named_search = next((search for search in searches if search.dictionaries), searches[0])
        language = self.options.topic_language
        segments = [
            named_search.name,
            "translated" if self.translated else "",
            language if [language] != list(self.topics) else "",
            self.merge.method if self.merge else "",
            "image" if self.image_corpus else "",
            "examples" if self.examples else "",
        ]
        return "-".join(filter(None, segments))

    def build_run_settings(self, searches: list[Search]) -> dict[str, Any]:
        """Return every setting that the run depends on. Inputs are identified by SHA-256."""
        batches = {batch for corpus in self.corpora for batch in corpus.batches}
        topic_texts = {
            code: [astuple(topic)[:4] for topic in topics] for code, topics in self.topics.items()
        }
        settings = {
            "searches": [search.to_dict() for search in searches],
            "translated_topics": self.translated,
            "dictionaries": {
                code: dictionary.sha256 for code, dictionary in self.dictionaries.items()
            },
            "merge": self.merge and self.merge.to_dict(),
            "trained_on": self.training and str(self.training),
            "example_images": [f"{image.topic}: {image}" for image in self.examples],
            "imports": sorted(batch.sha256 for batch in batches),
            "topics": compute_fingerprint(topic_texts),
        }
        return {name: value for name, value in settings.items() if value}
