"""The options of a request for baseline runs."""

from dataclasses import dataclass, field

from django.db import models
from django.utils.translation import gettext_lazy

from cranfield import languages
from cranfield.merging import MERGES

# biased-round-robin needs a weight per ranking, which only the form for merging runs accepts.
BASELINE_MERGE_METHODS = [name for name in MERGES if name != "biased-round-robin"]


class ImageQuerySource(models.TextChoices):
    RESULTS = "results", gettext_lazy("Text and image, from the text run's best results")
    EXAMPLES = "examples", gettext_lazy("Text and image, from the topic's example images")


@dataclass(frozen=True)
class BaselineOptions:
    """The options of a request. `varied` overrides the model, units, fields and feedback."""

    topic_language: str = ""
    varied: bool = False
    model: str = "okapi"
    # Empty selects each language's default indexing units.
    units: str = ""
    fields: str = "TD"
    feedback_documents: int = 0
    # Search a language that has no dictionary with the track's own translation of the topics.
    translated_topics: bool = False
    merging: str = "max"
    images: str = ""
    # Maps a document language to a Dictionary id.
    dictionaries: dict[str, int] = field(default_factory=dict)


def is_cross_language(code: str, topic_language: str) -> bool:
    return languages.get_base_language(code) != languages.get_base_language(topic_language)
