"""The job that generates baseline runs, and the function that enqueues it."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import PurePath
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.jobs import CommitCallback, JobContext, Queue, enqueue_job, register_job_handler
from campaign.models import Job, Task, User
from campaign.storage.files import compute_sha256, save_file
from cranfield.formats.files import Upload
from runs.baselines.options import BaselineOptions, is_cross_language
from runs.baselines.system_runs import convert_method_errors, get_job_task, store_generated_runs
from runs.models import Dictionary
from runs.submissions.run_names import strip_control_characters
lazy from cranfield.retrieval.lexicons import read_dictionary
lazy from runs.baselines.plans import BaselinePlan
lazy from runs.baselines.runner import BaselineRunner


@convert_method_errors()
def request_baselines(
    task: Task,
    *,
    dictionaries: Mapping[str, File] | None = None,
    actor: User | None,
    **options: Any,
) -> Job:
    """Validate `options` (BaselineOptions fields) and `dictionaries`, and enqueue the job."""
    options["topic_language"] = options.get("topic_language") or task.topic_languages[0]
    uploads = dict(dictionaries or {})
    language = BaselinePlan(task, BaselineOptions(**options)).options.topic_language
    stored_dictionaries = {}
    for code, upload in uploads.items():
        if code not in task.document_languages or not is_cross_language(code, language):
            reason = _(
                "A dictionary leads from the topics' language into another of the task's: "
                "%(code)s is not one. Leave it out, or choose another topic language."
            )
            raise ValidationError(reason % {"code": strip_control_characters(code)})
        name = strip_control_characters(PurePath(upload.name or "").name)[:255] or "dictionary"
        read_dictionary(Upload(name, upload.file), language, code)  # type: ignore[arg-type]
        lookup = {"task": task, "name": name, "sha256": compute_sha256(upload)}
        stored_dictionaries[code] = Dictionary.objects.filter(**lookup).first() or Dictionary(
            **lookup
        )
    for code, dictionary in stored_dictionaries.items():
        dictionary.file = dictionary.file or save_file("dictionaries", uploads[code])
    with transaction.atomic():
        for dictionary in stored_dictionaries.values():
            dictionary.save()
        baseline_options = BaselineOptions(
            **options,
            dictionaries={code: dictionary.pk for code, dictionary in stored_dictionaries.items()},
        )
        record_event(task.campaign, actor, "baselines.requested", task, **options)
        return enqueue_job(
            generate_baselines,
            {"task": task.pk, "options": asdict(baseline_options)},
            scope=task.track,
            title=_("Make baselines for %(task)s") % {"task": task},
            actor=actor,
            link=reverse("baselines", args=task.url_args),
        )


@register_job_handler("runs.baselines", Queue.BULK)
@convert_method_errors()
def generate_baselines(context: JobContext, task: int, options: dict[str, Any]) -> CommitCallback:
    plan = BaselinePlan(get_job_task(task), BaselineOptions(**options))
    runner = BaselineRunner(plan, context)
    return store_generated_runs(context, plan.task, runner.generate_runs(), runner.report)
