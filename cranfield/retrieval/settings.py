"""The settings that determine a baseline run."""

from dataclasses import dataclass, field

from cranfield.registry import SerializableSettings, check_argument
from cranfield.retrieval.indexing_units import Indexing, validate_language
from cranfield.retrieval.weighting import Weighting

QUERY_FIELDS = {
    "T": ("title",),
    "TD": ("title", "description"),
    "TDN": ("title", "description", "narrative"),
}


@dataclass(frozen=True)
class Search(SerializableSettings):
    """Search settings. `dictionaries`, `translations` and `thesaurus` are keys of `files`."""

    indexing: Indexing
    weighting: Weighting = field(default_factory=Weighting)
    fields: str = "TD"
    depth: int = 1000
    # Rocchio's blind feedback, from this many top documents
    feedback_documents: int = 0
    feedback_terms: int = 20
    alpha: float = 0.75
    beta: float = 0.75
    topic_language: str = ""  # by default the documents'
    dictionaries: tuple[str, ...] = ()
    senses: int = 3  # how many of a word's translations or synonyms are used
    translations: tuple[str, ...] = ()  # topic files in the documents' language
    thesaurus: str = ""
    synonym_weight: float = 0.5

    def validate_fields(self) -> None:
        self.set_field(
            "topic_language", validate_language(self.topic_language or self.indexing.language)
        )
        check_argument(
            self.fields in QUERY_FIELDS,
            f"fields must be one of {', '.join(QUERY_FIELDS)}, got {self.fields}.",
        )
        for name in ("depth", "feedback_terms", "senses"):
            check_argument(getattr(self, name) > 0, f"{name} must be at least 1, got 0.")
        check_argument(self.alpha or self.beta, "alpha or beta must be above 0.")
        check_argument(
            not self.dictionaries or self.topic_language != self.indexing.language,
            "A dictionary translates from another language. Give that as the topic language.",
        )

    @property
    def name(self) -> str:
        """A short name for the run, such as okapi-stems-TD-prf."""
        indexing = self.indexing
        parts = [
            self.weighting.model,
            f"{indexing.gram_size}grams" if indexing.units == "ngrams" else indexing.units,
            self.fields,
            "prf" if self.feedback_documents else "",
            "dict" if self.dictionaries else "",
            "mt" if self.translations else "",
            "syn" if self.thesaurus else "",
        ]
        return "-".join(filter(None, parts))


def varied_set(language: str) -> list[Search]:
    """Return six searches that vary model, units, fields and feedback. Okapi is first."""
    default_indexing = Indexing(language)
    if default_indexing.units == "bigrams":
        other_indexing = Indexing(language, "ngrams", gram_size=1)
    else:
        other_indexing = Indexing(
            language, "stems" if default_indexing.units == "ngrams" else "ngrams"
        )
    return [
        Search(default_indexing),
        Search(default_indexing, Weighting("prosit"), feedback_documents=5),
        Search(default_indexing, Weighting("lnu-ltc"), fields="TDN"),
        Search(default_indexing, Weighting("dlh13"), fields="T"),
        Search(other_indexing),
        Search(other_indexing, Weighting("ntc-ntc"), fields="TDN", feedback_documents=5),
    ]
