"""The job in which a model drafts nuggets for the topics that have none."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from assessments.labelling.items import ItemReader
from assessments.labelling.job import CHECK_INTERVAL_SECONDS
from assessments.labelling.permissions import require_endpoint, require_permissions
from assessments.labelling.replies import TrackReplyCache
from assessments.pools.build import build_split_url
from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.jobs import CommitCallback, JobContext, Queue, enqueue_job, register_job_handler
from campaign.jobs.leases import filter_leased_job
from campaign.jobs.watchdog import get_timeout_seconds
from campaign.models import DocumentBatch, Job, Split, Topic, Track, User
from cranfield.labelling.batch import BatchRunner, RequestResult, TokenUsage
from cranfield.labelling.client import ChatClient, EndpointError
from cranfield.labelling.messages import ChatReply, ChatRequest
from cranfield.labelling.settings import LabellingSettingError, LabellingSettings
from poolhouse.track_types.rag.models import StoredNugget
lazy from campaign.documents.reader import find_documents
lazy from cranfield.rag.drafting import DRAFTING_PROMPT, build_drafting_request, parse_drafts
lazy from cranfield.rag.nuggets import Nugget
lazy from poolhouse.track_types.rag.nugget_briefs import list_source_documents
lazy from poolhouse.track_types.rag.nugget_store import store_drafts

DEFAULT_MAX_NUGGETS = 20
MAX_NUGGETS_LIMIT = 100
MAX_DOCUMENTS = 20
DEFAULT_SETTINGS = {"max_reply_tokens": 2000, "max_document_characters": 24_000}


class _TimeLimitError(Exception):
    """The job must end now to store its drafts before its timeout."""


def get_topics_without_nuggets(track: Track, split: str) -> QuerySet[Topic]:
    nuggets = StoredNugget.objects.filter(topic__track=track)
    return track.topics.accepted().filter(split=split).exclude(pk__in=nuggets.values("topic"))


@transaction.atomic
def request_drafts(
    track: Track,
    *,
    split: str = Split.TEST,
    max_nuggets: int = DEFAULT_MAX_NUGGETS,
    actor: User | None,
    **options: Any,
) -> Job:
    """Enqueue the job. `options` are LabellingSettings fields. Raises ValidationError."""
    if not 1 <= max_nuggets <= MAX_NUGGETS_LIMIT:
        message = _("max_nuggets must be from 1 to %(maximum)d, got %(value)d.")
        details = {"maximum": MAX_NUGGETS_LIMIT, "value": max_nuggets}
        raise ValidationError({"max_nuggets": message % details})
    options = {**DEFAULT_SETTINGS, "prompt": DRAFTING_PROMPT, **options}
    try:
        settings = LabellingSettings(**options)
    except LabellingSettingError as error:
        raise ValidationError({error.name: str(error)}) from None
    require_permissions(track, split)
    lock_row(track)
    if not get_topics_without_nuggets(track, split).exists():
        raise ValidationError(_("Every topic has nuggets or drafts, so there is nothing to draft."))
    if Job.objects.unfinished().filter(track=track, handler=run_drafting.name).exists():
        raise ValidationError(_("A model is already drafting nuggets. Wait, or cancel that job."))
    record_event(
        track.campaign, actor, "nuggets.drafts_requested", track, split=split, **asdict(settings)
    )
    return enqueue_job(
        run_drafting,
        {"split": split, "options": asdict(settings), "max_nuggets": max_nuggets},
        scope=track,
        title=_("Draft nuggets for %(track)s with %(model)s")
        % {"track": track, "model": settings.model},
        actor=actor,
        link=build_split_url("nuggets", track, split),
    )


class _Drafter:
    def __init__(
        self, context: JobContext, split: str, settings: LabellingSettings, max_nuggets: int
    ) -> None:
        self.context, self.split = context, split
        self.settings, self.max_nuggets = settings, max_nuggets
        self.track = Track.objects.get(pk=context.job.track_id or 0)
        # Before the check, so that data which joins the track later is never sent unchecked.
        self.reader = ItemReader(self.track, split)
        require_permissions(self.track, split)
        self.topics = list(get_topics_without_nuggets(self.track, split))
        self.drafts: dict[str, list[Nugget]] = {}
        self.textless_count = 0
        self.usage = TokenUsage()
        self.started_at = self.checked_at = time.monotonic()

    def iterate_requests(self) -> Iterator[tuple[str, ChatRequest]]:
        batches = DocumentBatch.objects.filter(pk__in=self.reader.batch_ids)
        for row in self.topics:
            ids = list_source_documents(row).ids[:MAX_DOCUMENTS]
            documents = {document.id: document for _batch, document in find_documents(batches, ids)}
            sources = [documents[document_id] for document_id in ids if document_id in documents]
            topic = self.reader.topics.get(row.identifier)
            request = topic and build_drafting_request(
                self.settings, topic, sources, self.max_nuggets
            )
            if request:
                yield row.identifier, request
            else:
                self.textless_count += 1

    def record_result(self, topic_id: str, result: RequestResult) -> None:
        if isinstance(result, ChatReply):
            self.drafts[topic_id] = parse_drafts(result, self.max_nuggets)
        elif result is not None:
            self.drafts[topic_id] = []
            self.context.report_progress(len(self.drafts), len(self.topics))

    def poll(self) -> None:
        if (now := time.monotonic()) - self.checked_at < CHECK_INTERVAL_SECONDS:
            return
        self.checked_at = now
        if not filter_leased_job(self.context.job).exists():
            raise ValidationError(_("The job was cancelled."))
        self.require_current_data()
        if now - self.started_at >= get_timeout_seconds(Queue.LABELLING) / 2:
            raise _TimeLimitError

    def require_current_data(self) -> None:
        require_permissions(self.track, self.split)
        if self.reader.is_outdated():
            raise ValidationError(_("Topics or documents changed meanwhile. Draft again."))

    def fetch_drafts(self) -> None:
        # The requests in flight at the time limit must end before the job's timeout.
        max_timeout_seconds = get_timeout_seconds(Queue.LABELLING) / 3
        timeout_seconds = min(self.settings.timeout_seconds, max_timeout_seconds)
        with ChatClient(require_endpoint(), timeout_seconds) as client:
            runner = BatchRunner(
                client,
                TrackReplyCache(self.track.pk),
                self.usage,
                concurrency=self.settings.concurrency,
                max_requests=self.settings.max_requests,
                max_tokens=self.settings.max_tokens,
                on_result=self.record_result,
                on_poll=self.poll,
            )
            try:
                runner.run_requests(self.iterate_requests())
            except _TimeLimitError:
                return
            except EndpointError as error:
                raise ValidationError(str(error)) from None

    def store_results(self) -> dict[str, Any]:
        lock_row(self.track)
        self.require_current_data()
        model_name, actor = self.settings.model.strip(), self.context.job.actor
        added_count = store_drafts(self.track, self.drafts, model_name, actor=actor).added_count
        drafted_count = sum(map(bool, self.drafts.values()))
        summary = _("Model-written drafts: %(added)d. Topics: %(topics)d. Tokens: %(tokens)d.")
        counts = {"added": added_count, "topics": drafted_count, "tokens": self.usage.total_tokens}
        counts_by_note = {
            _("Topics with no document to draft from: %d."): self.textless_count,
            _("Topics with a failed, truncated or unusable reply: %d."): (
                len(self.drafts) - drafted_count
            ),
            _("Topics left for another job, at a cap or the time limit: %d."): (
                len(self.topics) - len(self.drafts) - self.textless_count
            ),
        }
        notes = [note % count for note, count in counts_by_note.items() if count]
        return {"summary": " ".join([summary % counts, *notes]), **counts}


@register_job_handler("rag.draft_nuggets", Queue.LABELLING)
def run_drafting(
    context: JobContext, split: str, options: dict[str, Any], max_nuggets: int
) -> CommitCallback:
    drafter = _Drafter(context, split, LabellingSettings(**options), max_nuggets)
    drafter.fetch_drafts()
    return drafter.store_results
