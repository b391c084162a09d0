"""The job that labels a pool. Each attempt reads the whole pool, and skips cached replies."""

import random
import time
from collections import Counter
from dataclasses import asdict
from typing import Any

import polars as pl
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from assessments.judgments.imports import attach_judgments, replace_source
from assessments.labelling.items import ItemReader, load_item_ids, select_trial_items
from assessments.labelling.permissions import require_endpoint, require_permissions
from assessments.labelling.replies import DatabaseReplyCache
from assessments.labelling.sources import build_model_source, find_replaced_source
from assessments.models import JudgmentImport, Labelling
from assessments.track_types import get_judging_scheme
from campaign.common.locks import lock_row
from campaign.jobs import CommitCallback, JobContext, JobPaused, Queue, register_job_handler
from campaign.jobs.leases import filter_leased_job
from campaign.jobs.runner import get_due_jobs
from campaign.jobs.watchdog import get_timeout_seconds
from campaign.models import Job
from cranfield.diagnostics import MAX_EXAMPLES, Report
from cranfield.labelling.batch import TokenUsage
from cranfield.labelling.client import ChatClient, EndpointError
from cranfield.labelling.grades import Outcome
from cranfield.labelling.labeller import LabellingResult, label_items
from cranfield.labelling.prompts import GradingPrompt
from cranfield.labelling.settings import LabellingSettings

CHECK_INTERVAL_SECONDS = 1.0
# The shortest period for which an attempt sends requests before it pauses for another job.
MIN_TIME_SLICE_SECONDS = 10.0
# The time slice is also at least this multiple of the time spent on skipping cached items.
TIME_SLICE_FACTOR = 4
OVERLAP_DELAY_SECONDS = 5.0


def get_overlapping_jobs(labelling: Labelling) -> QuerySet[Job]:
    """Return the unfinished jobs of other labellings that would send the same requests."""
    labellings = Labelling.objects.filter(
        track=labelling.track,
        split=labelling.split,
        settings__model=labelling.settings["model"],
        instructions=labelling.instructions,
    ).exclude(pk=labelling.pk)
    return Job.objects.unfinished().filter(pk__in=labellings.values("job"))


@register_job_handler("assessments.label_pool", Queue.LABELLING)
def run_labelling(context: JobContext) -> CommitCallback:
    labelling = Labelling.objects.select_related("track__campaign").get(job=context.job)
    track, split = labelling.track, labelling.split
    # Before the check, so that data which joins the track later is never sent unchecked.
    reader = ItemReader(track, split)
    require_permissions(track, split)
    if not labelling.trial_size:
        find_replaced_source(labelling)
    running_jobs = get_overlapping_jobs(labelling).filter(state=Job.State.RUNNING)
    if running_jobs.filter(available_at__gt=timezone.now()).exists():
        # A retried job. The delay is random, because the two jobs may have seen each other.
        raise JobPaused(OVERLAP_DELAY_SECONDS * random.uniform(1, 2))
    item_ids = load_item_ids(track, split)
    if labelling.trial_size:
        item_ids = select_trial_items(track, split, item_ids, labelling.trial_size)
    result = _label_pool(context, labelling, reader, item_ids)
    _restart_if_outdated(reader)
    source = None if labelling.trial_size else _build_source(labelling, result.qrels)

    def commit() -> dict[str, Any]:
        if source:
            lock_row(track)
            _restart_if_outdated(reader)
            find_replaced_source(labelling)
            labelling.source = replace_source(source)
            labelling.save(update_fields=["source"])
        counts = {"graded": result.outcome_counts[Outcome.GRADED], "items": len(result.labels)}
        summary = _("Model-labelled: %(graded)d of %(items)d items.") % counts
        return {"summary": summary, "labelling": labelling.pk, "source": labelling.source_id}

    return commit


def _restart_if_outdated(reader: ItemReader) -> None:
    """Raise JobPaused if `reader` is outdated, because permissions cover only current data."""
    if reader.is_outdated():
        raise JobPaused


def _label_pool(
    context: JobContext, labelling: Labelling, reader: ItemReader, item_ids: pl.DataFrame
) -> LabellingResult:
    grades = {int(grade): label for grade, label in labelling.grades.items()}
    prompt = GradingPrompt(
        LabellingSettings(**labelling.settings),
        grades,
        labelling.guidelines,
        get_judging_scheme(labelling.track).judges_statements,
    )
    result = LabellingResult(
        TokenUsage(labelling.requests, labelling.prompt_tokens, labelling.reply_tokens)
    )
    # A pause waits for the requests in flight, which must end before the job's timeout.
    timeout_seconds = min(prompt.settings.timeout_seconds, get_timeout_seconds(Queue.LABELLING) / 3)
    with ChatClient(require_endpoint(), timeout_seconds) as client:
        monitor = AttemptMonitor(context, labelling, reader, result, item_ids.height)
        cache = DatabaseReplyCache(labelling)
        try:
            label_items(reader.iter_items(item_ids), prompt, client, cache, result, monitor.poll)
        except JobPaused:
            raise JobPaused(client.get_pause_seconds()) from None
        except EndpointError as error:
            monitor.save_progress()
            raise ValidationError(str(error)) from None
    monitor.save_progress(is_final=True)
    return result


def _build_source(labelling: Labelling, qrels: pl.DataFrame) -> JudgmentImport:
    if qrels.is_empty():
        raise ValidationError(_("No item got a grade, so no source was created."))
    labelling.track.refresh_from_db()
    source = build_model_source(labelling)
    attach_judgments(source, qrels, Report(labelling.name))
    return source


class AttemptMonitor:
    """Saves an attempt's progress, and stops it by raising from `poll`."""

    def __init__(
        self,
        context: JobContext,
        labelling: Labelling,
        reader: ItemReader,
        result: LabellingResult,
        item_count: int,
    ) -> None:
        self.context, self.labelling, self.result = context, labelling, result
        self.reader, self.item_count = reader, item_count
        self.started_at = self.checked_at = time.monotonic()
        self.time_slice_end: float | None = None
        self.examples: list[dict[str, Any]] = []
        self.example_counts: Counter[Outcome] = Counter()
        self.scanned_count = 0
        context.report_progress(min(labelling.processed_count, item_count), item_count)

    def poll(self) -> None:
        """Raise ValidationError if sending must stop, or JobPaused to be continued later."""
        now = time.monotonic()
        if self.time_slice_end is None and self.result.usage.requests > self.labelling.requests:
            self.time_slice_end = now + max(
                MIN_TIME_SLICE_SECONDS, TIME_SLICE_FACTOR * (now - self.started_at)
            )
        if now - self.checked_at < CHECK_INTERVAL_SECONDS:
            return
        self.checked_at = now
        self.save_progress()
        if not filter_leased_job(self.context.job).exists():
            raise ValidationError(_("The job was cancelled."))
        require_permissions(self.labelling.track, self.labelling.split)
        _restart_if_outdated(self.reader)
        if self._should_pause(now):
            raise JobPaused

    def _should_pause(self, now: float) -> bool:
        # An attempt without a new reply never pauses, so every job ends.
        if self.time_slice_end is None:
            return False
        if now - self.started_at >= get_timeout_seconds(Queue.LABELLING) / 2:
            return True
        return now >= self.time_slice_end and get_due_jobs(Queue.LABELLING).exists()

    def save_progress(self, is_final: bool = False) -> None:
        result = self.result
        # A resumed attempt counts from 0 again, so earlier counts stay until it passes them.
        if not is_final and len(result.labels) <= self.context.done:
            return
        for label in result.labels[self.scanned_count :]:
            is_example = label.outcome not in (Outcome.GRADED, Outcome.CAPPED)
            if self.labelling.trial_size or (
                is_example and self.example_counts[label.outcome] < MAX_EXAMPLES
            ):
                self.example_counts[label.outcome] += 1
                self.examples.append(asdict(label))
        self.scanned_count = len(result.labels)
        self.context.report_progress(len(result.labels), self.item_count)
        Labelling.objects.filter(pk=self.labelling.pk).update(
            outcomes=dict(result.outcome_counts),
            shortened_items=result.shortened_count,
            served_models=sorted(result.served_models),
            examples=sorted(self.examples, key=lambda row: (row["topic"], row["document"])),
        )
