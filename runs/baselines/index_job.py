"""The job that builds the index for interactive search."""

from django.db import transaction
from django.utils.translation import gettext as _

from campaign.jobs import CommitCallback, JobContext, Queue, enqueue_job, register_job_handler
from campaign.models import DocumentBatch, Job, Track, User
from cranfield import languages
from runs.baselines.system_runs import convert_method_errors
lazy from cranfield.retrieval import Indexing
lazy from runs.baselines.corpus import Corpus
lazy from runs.baselines.index_store import build_documents_changed_error, get_or_build_text_index


@transaction.atomic
def request_index(corpus: Corpus, track: Track, *, actor: User | None) -> Job:
    """Enqueue the job that builds the default index of `corpus`. Concurrent calls share it."""
    return enqueue_job(
        build_search_index,
        {"language": corpus.language, "batches": corpus.ids},
        scope=track,
        title=_("Index the documents in %s") % languages.get_language_name(corpus.language),
        actor=actor,
        key=f"index:{corpus.compute_key({})}",
    )


def _clear_job_key(job: Job) -> None:
    """Clear the job's key, so that a new job can rebuild the index if it is deleted."""
    # A failed or cancelled job keeps its key, or a page that polls it would queue it again.
    if not job.can_retry:
        Job.objects.filter(pk=job.pk).update(key=None)


@register_job_handler("runs.index", Queue.BULK, on_failure=_clear_job_key)
@convert_method_errors()
def build_search_index(context: JobContext, language: str, batches: list[int]) -> CommitCallback:
    corpus = Corpus(language, list(DocumentBatch.objects.filter(pk__in=batches)))
    if corpus.ids != batches:
        raise build_documents_changed_error()
    document_count = corpus.size
    context.report_progress(0, document_count)
    get_or_build_text_index(
        corpus,
        Indexing(language),
        lambda indexed_count: context.report_progress(indexed_count, document_count),
    )
    context.report_progress(document_count, document_count)

    def commit() -> dict[str, str]:
        _clear_job_key(context.job)
        return {"summary": _("Documents indexed: %s.") % f"{document_count:,}"}

    return commit
