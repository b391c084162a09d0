"""Index storage and the per-process cache of loaded indexes."""

import tempfile
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from campaign.models import DocumentBatch
from campaign.storage.files import discard_file, open_file, save_file
from cranfield.diagnostics import Report
from cranfield.registry import MethodError, import_optional_module
from cranfield.retrieval import Index, Indexing, build_index, require_indexable
from cranfield.retrieval.visual import VisualIndex, build_visual_index
from runs.baselines.corpus import IMAGE_CORPUS_LANGUAGE, Corpus
from runs.models import StoredIndex

ProgressCallback = Callable[[int], object]

# Above this size, the least recently used indexes are evicted. The newest is never evicted.
MAX_CACHE_BYTES = 2**31

_index_cache: OrderedDict[str, tuple[Any, int]] = OrderedDict()
_cache_lock = threading.Lock()
# Prevents concurrent searches from each loading the same large file.
_load_lock = threading.Lock()


def require_indexable_corpus(corpus: Corpus) -> None:
    require_indexable(corpus.size, settings.LIMITS)
    if corpus.language == IMAGE_CORPUS_LANGUAGE:
        import_optional_module("PIL.Image", "images")


def load_stored_index(corpus: Corpus, indexing: Indexing) -> Index | None:
    return _load_index(corpus.compute_key(indexing.to_dict()), Index)


def get_or_build_text_index(
    corpus: Corpus, indexing: Indexing, progress: ProgressCallback
) -> Index:
    """Return the stored index of `corpus` for `indexing`, building it if there is none."""
    if (index := load_stored_index(corpus, indexing)) is None:
        index = build_index(
            corpus.iter_documents(), indexing, progress=progress, limits=settings.LIMITS
        )
        _store_index(corpus, indexing.to_dict(), index)
    return index


def get_or_build_visual_index(
    corpus: Corpus, report: Report, progress: ProgressCallback
) -> VisualIndex:
    if (index := _load_index(corpus.compute_key({}), VisualIndex)) is None:
        index = build_visual_index(corpus.iter_images(), report, progress=progress)
        _store_index(corpus, {}, index)
    return index


def _load_index(key: str, index_class: type[Index] | type[VisualIndex]) -> Any:
    if (row := StoredIndex.objects.filter(key=key).first()) is None:
        return None
    name = str(row.file)
    if (index := _get_cached_index(name)) is not None:
        return index
    with _load_lock:
        if (index := _get_cached_index(name)) is None:
            try:
                with open_file(name) as stream:
                    index = index_class.load(stream)
            except MethodError, FileNotFoundError:
                # The file is missing, corrupt or of another format version, so it is rebuilt.
                row.delete()
                return None
            _cache_index(name, index, row.size)
    return index


def _get_cached_index(name: str) -> Any:
    with _cache_lock:
        if name not in _index_cache:
            return None
        _index_cache.move_to_end(name)
        return _index_cache[name][0]


def _cache_index(name: str, index: Index | VisualIndex, size: int) -> None:
    stored_names = set(StoredIndex.objects.values_list("file", flat=True))
    with _cache_lock:
        for stale_name in _index_cache.keys() - stored_names:
            del _index_cache[stale_name]
        _index_cache[name] = index, size
        while (
            len(_index_cache) > 1
            and sum(size for _index, size in _index_cache.values()) > MAX_CACHE_BYTES
        ):
            _index_cache.popitem(last=False)


def _store_index(corpus: Corpus, indexing: dict[str, Any], index: Index | VisualIndex) -> None:
    with tempfile.TemporaryFile() as file:
        index.save(file)
        size = file.seek(0, 2)
        file.seek(0)
        name = save_file("indexes", file, ".npz")
    fields = {"language": corpus.language, "indexing": indexing, "file": name, "size": size}
    is_new = False
    try:
        with transaction.atomic():
            batches = list(DocumentBatch.objects.select_for_update().filter(pk__in=corpus.ids))
            if len(batches) < len(corpus.batches):
                raise build_documents_changed_error()
            row, is_new = StoredIndex.objects.get_or_create(
                fields, key=corpus.compute_key(indexing)
            )
            row.batches.set(batches)
    finally:
        if not is_new:
            discard_file(name)
    if is_new:
        _cache_index(name, index, size)


def build_documents_changed_error() -> ValidationError:
    return ValidationError(_("The collections changed while they were searched. Try again."))
