"""Information retrieval evaluation without Django: file formats, measures and pooling."""

# Imported on first use, so that a command loads only the modules that it needs. Unlike
# `lazy import`, this form is valid on Python 3.14, where the readers are fuzzed.
__lazy_modules__ = [
    "cranfield.adaptive.api",
    "cranfield.api",
    "cranfield.classification.api",
    "cranfield.classification.tables",
    "cranfield.diagnostics",
    "cranfield.formats.documents",
    "cranfield.formats.id_tables",
    "cranfield.formats.qrels",
    "cranfield.formats.runs",
    "cranfield.formats.topics",
    "cranfield.labelling.api",
    "cranfield.measures",
    "cranfield.rag.api",
    "cranfield.rag.assignments",
    "cranfield.rag.nuggets",
    "cranfield.rag.runs",
    "cranfield.rag.validation",
    "cranfield.validation",
    "cranfield.writers",
]

from cranfield.adaptive.api import estimate, select, simulate
from cranfield.api import Evaluation, InputWarning, evaluate, pool
from cranfield.classification.api import evaluate_labels
from cranfield.classification.tables import read_labels
from cranfield.diagnostics import InputError
from cranfield.formats.documents import read_documents
from cranfield.formats.id_tables import open_id_mapping
from cranfield.formats.qrels import read_qrels
from cranfield.formats.runs import read_run
from cranfield.formats.topics import read_topics
from cranfield.labelling.api import label
from cranfield.measures import MeasureError
from cranfield.rag.api import evaluate_nuggets
from cranfield.rag.assignments import read_assignments
from cranfield.rag.nuggets import read_nuggets, write_nuggets
from cranfield.rag.runs import read_generated_answers, write_generated_answers
from cranfield.rag.validation import check_generated_answers
from cranfield.validation import check_run
from cranfield.writers import write_qrels, write_run

__all__ = [
    "Evaluation",
    "InputError",
    "InputWarning",
    "MeasureError",
    "check_run",
    "estimate",
    "evaluate",
    "evaluate_labels",
    "label",
    "evaluate_nuggets",
    "read_assignments",
    "read_nuggets",
    "write_nuggets",
    "read_generated_answers",
    "write_generated_answers",
    "check_generated_answers",
    "open_id_mapping",
    "pool",
    "read_documents",
    "read_labels",
    "read_qrels",
    "read_run",
    "read_topics",
    "select",
    "simulate",
    "write_qrels",
    "write_run",
]
