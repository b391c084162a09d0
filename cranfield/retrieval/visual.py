"""Content-based image search, the visual run of text-image (MIRACLE at ImageCLEF 2004)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Self

import numpy as np
import polars as pl

from cranfield.arrays import FloatArray
from cranfield.diagnostics import Report
from cranfield.registry import SerializableSettings, check_argument
from cranfield.retrieval.image_features import UnreadableImageError, extract_image_features
from cranfield.retrieval.index import ProgressCallback, iterate_with_progress, require_indexable
from cranfield.retrieval.ranker import Ranker, ScoredDocuments
from cranfield.retrieval.serialization import read_arrays, write_arrays

VISUAL_INDEX_FORMAT = "visual index, version 1"
IMAGES_PER_BATCH = 10_000


@dataclass(frozen=True)
class VisualSearch(SerializableSettings):
    """Query with the images of a text run's top `examples`, then with the top `feedback` hits."""

    examples: int = 5
    feedback: int = 5
    depth: int = 1000

    def validate_fields(self) -> None:
        check_argument(
            self.examples and self.depth,
            f"examples and depth must be at least 1, got {self.examples} and {self.depth}.",
        )


@dataclass(frozen=True, eq=False)
class VisualIndex:
    documents: pl.Series
    features: FloatArray

    def save(self, stream: IO[bytes]) -> None:
        header = {"documents": self.documents.to_list()}
        write_arrays(stream, VISUAL_INDEX_FORMAT, header, {"features": self.features})

    @classmethod
    def load(cls, stream: IO[bytes]) -> Self:
        header, arrays = read_arrays(stream, VISUAL_INDEX_FORMAT)
        return cls(pl.Series(header["documents"], dtype=pl.String), arrays["features"])

    def score_by_similarity(self, examples: FloatArray) -> ScoredDocuments:
        """Score by histogram intersection with the mean of `examples` (Swain and Ballard, 1991)."""
        query = examples.mean(axis=0)
        batches = np.array_split(self.features, len(self.features) // IMAGES_PER_BATCH + 1)
        scores = np.concatenate([np.minimum(batch, query).sum(axis=1) for batch in batches])
        return ScoredDocuments(np.arange(len(scores)), scores)


def build_visual_index(
    pictures: Iterable[tuple[str, bytes]],
    report: Report,
    *,
    progress: ProgressCallback | None = None,
) -> VisualIndex:
    """Index (document id, image bytes) pairs. An unreadable image is a warning in `report`."""
    features = {}
    for document, image_bytes in iterate_with_progress(pictures, progress, interval=20):
        try:
            features[document] = extract_image_features(image_bytes)
        except UnreadableImageError:
            reason = f"the picture of document {document} cannot be read"
            report.warn("unreadable picture", reason, "It was left out. Save it as JPEG or PNG.")
        require_indexable(len(features))
    check_argument(
        features, "No document has a readable picture. Name each one's file in its image field."
    )
    return VisualIndex(
        pl.Series(list(features), dtype=pl.String), np.stack(list(features.values()))
    )


def search_visually(
    index: VisualIndex,
    text_run: pl.DataFrame,
    settings: VisualSearch,
    examples: Mapping[str, Sequence[FloatArray]] | None = None,
) -> pl.DataFrame:
    """Return the visual ranking for each topic whose text run has a document with an image.

    `examples` maps a topic to the features of its example images, which are then used instead.
    """
    rows = index.documents.to_frame("document").with_row_index("row")
    image_hits = text_run.join(rows, on="document").sort("topic", "rank")
    ranker, top_hits = Ranker(index.documents), {}
    query_features = {
        topic: index.features[top["row"].head(settings.examples).to_numpy()]
        for (topic,), top in image_hits.group_by("topic")
    }
    for topic, features in (query_features | dict(examples or {})).items():
        hits = index.score_by_similarity(np.asarray(features))
        if settings.feedback:
            hits = index.score_by_similarity(
                index.features[ranker.select_top(hits, settings.feedback).rows]
            )
        top_hits[topic] = ranker.select_top(hits, settings.depth)
    return ranker.build_ranking(top_hits)
