"""Execution of a BaselinePlan: per-language search, merging, and fusion with visual search."""

from collections import defaultdict
from contextlib import ExitStack
from functools import cached_property
from itertools import chain
from typing import Any

import polars as pl
from django.utils.translation import gettext as _

from campaign.jobs import JobContext
from campaign.storage.files import open_file
from cranfield import languages
from cranfield.diagnostics import Report
from cranfield.formats.files import Upload
from cranfield.fusion import Fusion, fuse
from cranfield.merging import merge
from cranfield.retrieval import Search, search
from cranfield.retrieval.image_features import UnreadableImageError, extract_image_features
from cranfield.retrieval.two_step import SecondStep
from cranfield.retrieval.visual import VisualIndex, VisualSearch, search_visually
from runs.baselines.corpus import Corpus
from runs.baselines.fusion import build_training_data
from runs.baselines.index_store import get_or_build_text_index, get_or_build_visual_index
from runs.baselines.options import is_cross_language
from runs.baselines.plans import BaselinePlan
from runs.baselines.system_runs import GeneratedRun
from runs.models import Run


class BaselineRunner:
    """Generates the runs of a plan. Progress counts indexed documents and searched topics."""

    def __init__(self, plan: BaselinePlan, context: JobContext) -> None:
        self.plan, self.context, self.report = plan, context, Report(str(plan.task))
        self.done, self.total = 0, plan.image_corpus.size if plan.image_corpus else 0
        for corpus in plan.corpora:
            searches = plan.searches[corpus.language]
            self.total += corpus.size * len({settings.indexing for settings in searches})
            self.total += len(plan.own_topics) * len(searches)

    def _report_progress(self, step_progress: int) -> None:
        self.context.report_progress(min(self.done + step_progress, self.total), self.total)

    def _advance_progress(self, step: int) -> None:
        self.done += step
        self._report_progress(0)

    def generate_runs(self) -> list[GeneratedRun]:
        plan = self.plan
        # Grouped by language, so that each index is loaded only once.
        rankings = zip(*[self._search_corpus(corpus) for corpus in plan.corpora], strict=True)
        searches = zip(*plan.searches.values(), strict=True)
        return [
            self._build_run(list(run_searches), list(run_rankings))
            for run_searches, run_rankings in zip(searches, rankings, strict=True)
        ]

    def _search_corpus(self, corpus: Corpus) -> list[pl.DataFrame]:
        code, rankings, indexing = corpus.language, [], None
        topics = self.plan.topics[code]
        untranslated_count = sum(is_cross_language(code, str(topic.language)) for topic in topics)
        if untranslated_count and code not in self.plan.dictionaries:
            reason = _("%(count)d topics were not translated for the documents in %(language)s")
            reason %= {"count": untranslated_count, "language": languages.get_language_name(code)}
            remedy = _("Give a dictionary, or use the track's translations.")
            self.report.warn("untranslated", reason, remedy)
        for settings in self.plan.searches[code]:
            if settings.indexing != indexing:
                indexing = settings.indexing
                index = get_or_build_text_index(corpus, indexing, self._report_progress)
                self._advance_progress(corpus.size)
            with ExitStack() as stack:
                files = {name: self._open_dictionary(code, stack) for name in settings.dictionaries}
                rankings.append(
                    search(index, topics, settings, files=files, progress=self._report_progress)
                )
            self._advance_progress(len(topics))
        return rankings

    def _open_dictionary(self, code: str, stack: ExitStack) -> Upload:
        dictionary = self.plan.dictionaries[code]
        return Upload(dictionary.name, stack.enter_context(open_file(dictionary.file)))

    def _build_run(self, searches: list[Search], rankings: list[pl.DataFrame]) -> GeneratedRun:
        plan, fields = self.plan, searches[0].fields
        ranking, settings = (
            self._merge_rankings(rankings, fields),
            plan.build_run_settings(searches),
        )
        if plan.image_corpus:
            ranking = self._fuse_with_visual_search(ranking, settings)
        details = {
            "origin": Run.Origin.BASELINE,
            "name": plan.build_run_name(searches),
            "topic_language": plan.options.topic_language,
            "topic_fields": fields,
            "modality": Run.Modality.MIXED if plan.image_corpus else Run.Modality.TEXT,
            "description": _("A baseline that the site made."),
        }
        if plan.translated:
            details["construction"] = Run.Construction.MANUAL
            details["description"] += " " + _("It used the track's translations of the topics.")
        return GeneratedRun(ranking, details, settings)

    def _merge_rankings(self, rankings: list[pl.DataFrame], fields: str) -> pl.DataFrame:
        plan = self.plan
        if plan.merge is None:
            return rankings[0]
        with ExitStack() as stack:
            # Used only by the two-step method.
            second_step = SecondStep(
                chain.from_iterable(corpus.iter_documents() for corpus in plan.corpora),
                plan.own_topics,
                plan.options.topic_language,
                {code: self._open_dictionary(code, stack) for code in plan.dictionaries},
                fields,
            )
            training = (
                build_training_data(plan.task, plan.training, rankings) if plan.training else None
            )
            return merge(rankings, plan.merge, training=training, second_step=second_step)

    def _fuse_with_visual_search(
        self, text_ranking: pl.DataFrame, settings: dict[str, Any]
    ) -> pl.DataFrame:
        depth = self.plan.task.depth
        visual = VisualSearch(depth=depth)
        # Some models give scores below 0, which have no geometric mean.
        normalization = "minmax" if (text_ranking["score"] < 0).any() else ""
        fusion = Fusion("text-image", normalization, keep_order=True, depth=depth)
        settings |= {"visual": visual.to_dict(), "fusion": fusion.to_dict()}
        return fuse(
            [
                text_ranking,
                search_visually(self._visual_index, text_ranking, visual, self._example_features),
            ],
            fusion,
        )

    @cached_property
    def _visual_index(self) -> VisualIndex:
        corpus = self.plan.image_corpus
        assert corpus is not None
        index = get_or_build_visual_index(corpus, self.report, self._report_progress)
        self._advance_progress(corpus.size)
        return index

    @cached_property
    def _example_features(self) -> dict[str, list[Any]]:
        examples = defaultdict(list)
        for image in self.plan.examples:
            with open_file(image.file) as file:
                try:
                    features = extract_image_features(file.read())
                except UnreadableImageError:
                    reason = _("the example %(image)s of topic %(topic)s cannot be read")
                    reason %= {"image": image, "topic": image.topic}
                    remedy = _("It was left out. Save it as JPEG or PNG.")
                    self.report.warn("unreadable example", reason, remedy)
                else:
                    examples[image.topic.identifier].append(features)
        return examples
