"""Baseline runs: index a collection, and search it with the classic models."""

from cranfield.registry import MethodError
from cranfield.retrieval.index import Index, build_index, require_indexable
from cranfield.retrieval.indexing_units import UNITS, Indexing
from cranfield.retrieval.searcher import search, search_text
from cranfield.retrieval.settings import QUERY_FIELDS, Search, varied_set
from cranfield.retrieval.weighting import MODELS, Weighting

__all__ = [
    "MODELS",
    "QUERY_FIELDS",
    "UNITS",
    "Index",
    "Indexing",
    "MethodError",
    "Search",
    "Weighting",
    "build_index",
    "require_indexable",
    "search",
    "search_text",
    "varied_set",
]
