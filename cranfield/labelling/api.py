"""`label`: the library's entry point, which `poolhouse label` also calls."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from cranfield.api import InputWarning, TableLike
from cranfield.diagnostics import Report
from cranfield.formats.files import Source
from cranfield.labelling.cache import FileReplyCache, get_default_cache_path
from cranfield.labelling.client import ChatClient
from cranfield.labelling.endpoint import (
    EXAMPLE_URL,
    URL_VARIABLE,
    EndpointConfigurationError,
    read_endpoint,
)
from cranfield.labelling.files import load_items
from cranfield.labelling.labeller import CostEstimate, LabellingResult, estimate_cost, label_items
from cranfield.labelling.prompts import GradingPrompt
from cranfield.labelling.settings import DEFAULT_GRADES, LabellingSettings


def _emit_input_warning(report: Report) -> None:
    if report.problems:
        warnings.warn("\n".join(report.lines()), InputWarning, stacklevel=2)


def label(
    documents: Source | Iterable[Source],
    topics: Source,
    pool: TableLike,
    *,
    model: str,
    grades: Mapping[int, str] = DEFAULT_GRADES,
    guidelines: str = "",
    cache: str | os.PathLike[str] | None = None,
    language: str | None = None,
    encoding: str | None = None,
    dry_run: bool = False,
    on_report: Callable[[Report], None] = _emit_input_warning,
    on_estimate: Callable[[CostEstimate], None] = lambda estimate: None,
    on_progress: Callable[[LabellingResult], None] = lambda result: None,
    **settings: Any,
) -> LabellingResult:
    """Grade each item of `pool` with `model`, at the endpoint that POOLHOUSE_MODEL_URL names.

    `settings` are fields of LabellingSettings, and `cache` is the file that keeps the replies.
    `on_estimate` is called before the first request; with `dry_run`, none follows. Raises
    InputError for a file, ValueError for a setting, and EndpointError if no request can succeed.
    """
    prompt = GradingPrompt(LabellingSettings(model, **settings), grades, guidelines)
    endpoint = None if dry_run else read_endpoint()
    if endpoint is None and not dry_run:
        raise EndpointConfigurationError(
            f"{URL_VARIABLE} is not set. Set it to an OpenAI-compatible endpoint, "
            f"such as {EXAMPLE_URL}."
        )
    items = load_items(
        documents, topics, pool, language=language, encoding=encoding, on_report=on_report
    )
    result = LabellingResult()
    cache_path = Path(cache or get_default_cache_path())
    if dry_run and not cache_path.exists():
        cache_path = Path(":memory:")
    with closing(FileReplyCache(cache_path)) as reply_cache:
        on_estimate(estimate_cost(items, prompt, reply_cache))
        if endpoint:
            with ChatClient(endpoint, prompt.settings.timeout_seconds) as client:
                label_items(items, prompt, client, reply_cache, result, lambda: on_progress(result))
    return result
