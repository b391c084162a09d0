"""Grading of items with a model, and the estimate of its cost."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched

import polars as pl

from cranfield.labelling.batch import REQUESTS_PER_LOOKUP, BatchRunner, RequestResult, TokenUsage
from cranfield.labelling.cache import ReplyCache
from cranfield.labelling.client import ChatClient
from cranfield.labelling.grades import Outcome, parse_grade
from cranfield.labelling.messages import ChatReply, ChatRequest
from cranfield.labelling.prompts import GradingPrompt, LabellingItem

# For {"grade": N} and the end token. A reasoning model uses more.
EXPECTED_REPLY_TOKENS = 8
MAX_DETAIL_CHARACTERS = 300
QRELS_SCHEMA = pl.Schema({"topic": pl.String, "document": pl.String, "grade": pl.Int64})


@dataclass(frozen=True, slots=True)
class ItemLabel:
    topic: str
    document: str
    outcome: Outcome
    grade: int | None = None
    # The start of the reply, or the request's error.
    detail: str = ""


@dataclass
class LabellingResult:
    """One label per item, in order of completion."""

    usage: TokenUsage = field(default_factory=TokenUsage)
    labels: list[ItemLabel] = field(default_factory=list, repr=False)
    outcome_counts: Counter[Outcome] = field(default_factory=Counter)
    served_models: set[str] = field(default_factory=set)
    # The number of items whose document was cut to `max_document_characters`.
    shortened_count: int = 0

    def add_label(self, label: ItemLabel) -> None:
        self.labels.append(label)
        self.outcome_counts[label.outcome] += 1

    @property
    def qrels(self) -> pl.DataFrame:
        """The graded items, sorted: topic, document, grade."""
        rows = [
            (label.topic, label.document, label.grade)
            for label in self.labels
            if label.outcome is Outcome.GRADED
        ]
        return pl.DataFrame(rows, QRELS_SCHEMA, orient="row").sort("topic", "document")


@dataclass
class CostEstimate:
    """The expected cost without caps. Requests and tokens exclude cached and textless items."""

    items: int = 0
    cached_items: int = 0
    textless_items: int = 0
    shortened_items: int = 0
    requests: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0


def estimate_cost(
    items: Iterable[LabellingItem], prompt: GradingPrompt, cache: ReplyCache
) -> CostEstimate:
    estimate, counted_digests = CostEstimate(), set()
    for batch in batched(items, REQUESTS_PER_LOOKUP, strict=False):
        requests = [prompt.build_request(item) for item in batch if item.document_fields]
        estimate.items += len(batch)
        estimate.textless_items += len(batch) - len(requests)
        estimate.shortened_items += sum(map(prompt.exceeds_document_limit, batch))
        replies = cache.load_replies([request.digest for request in requests])
        for request in requests:
            if (reply := replies.get(request.digest)) and reply.is_reusable_for(request):
                estimate.cached_items += 1
            elif request.digest not in counted_digests:
                counted_digests.add(request.digest)
                estimate.requests += 1
                estimate.prompt_tokens += request.estimate_prompt_tokens()
                estimate.reply_tokens += min(EXPECTED_REPLY_TOKENS, request.max_reply_tokens)
    return estimate


def label_items(
    items: Iterable[LabellingItem],
    prompt: GradingPrompt,
    client: ChatClient,
    cache: ReplyCache,
    result: LabellingResult,
    on_poll: Callable[[], None] = lambda: None,
) -> None:
    """Add a label to `result` for each of `items`. `on_poll` is that of BatchRunner.

    `result.usage` counts toward the caps. Raises EndpointError.
    """

    def iterate_requests() -> Iterator[tuple[tuple[str, str], ChatRequest]]:
        for item in items:
            if item.document_fields:
                result.shortened_count += prompt.exceeds_document_limit(item)
                yield (item.topic.id, item.document_id), prompt.build_request(item)
            else:
                result.add_label(ItemLabel(item.topic.id, item.document_id, Outcome.NO_TEXT))

    def record_result(key: tuple[str, str], request_result: RequestResult) -> None:
        if isinstance(request_result, ChatReply):
            outcome, grade = parse_grade(request_result, prompt.grades)
            detail = (request_result.refusal or request_result.content)[:MAX_DETAIL_CHARACTERS]
            result.served_models |= {request_result.served_model} - {""}
            result.add_label(ItemLabel(*key, outcome, grade, detail))
        elif request_result is None:
            result.add_label(ItemLabel(*key, Outcome.CAPPED))
        else:
            result.add_label(ItemLabel(*key, Outcome.FAILED, detail=str(request_result)))

    BatchRunner(
        client,
        cache,
        result.usage,
        concurrency=prompt.settings.concurrency,
        max_requests=prompt.settings.max_requests,
        max_tokens=prompt.settings.max_tokens,
        on_result=record_result,
        on_poll=on_poll,
    ).run_requests(iterate_requests())
