"""The page that lists a task's generated runs and requests baselines."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _

from campaign.models import Job, Task
from campaign.views.base import AuthenticatedHttpRequest, require_form_methods
from campaign.views.forms import build_form, handle_form
from cranfield import languages
from cranfield.merging import MERGES
from cranfield.registry import MethodRegistry
from runs.baselines.corpus import get_complete_text_corpora, get_image_corpus
from runs.baselines.fusion import get_mergeable_runs
from runs.baselines.jobs import request_baselines
from runs.baselines.options import (
    BASELINE_MERGE_METHODS,
    BaselineOptions,
    ImageQuerySource,
    is_cross_language,
)
from runs.baselines.system_runs import get_generated_runs, get_overseen_ranking_tasks
from runs.models import Run
lazy from cranfield.retrieval import MODELS, UNITS

DICTIONARY_FIELD_PREFIX = "dictionary-"


def build_method_choices(
    methods: MethodRegistry, names: list[str] | None = None
) -> list[tuple[str, str]]:
    descriptions = methods.explanations()
    return [(name, f"{name}: {descriptions[name]}") for name in names or descriptions]


class BaselineForm(forms.Form):
    """Baseline options. Fields that do not apply to the task are omitted."""

    model = forms.ChoiceField(label=_("Model"))
    units = forms.ChoiceField(label=_("Indexing units"), required=False)
    topic_fields = forms.ChoiceField(
        label=_("Topic fields"), choices=Run.Fields.choices, initial=BaselineOptions.fields
    )
    feedback_documents = forms.IntegerField(
        label=_("Blind feedback"),
        required=False,
        min_value=0,
        max_value=1000,
        help_text=_("Expand each query from this many top documents, such as 5."),
    )

    def __init__(self, task: Task, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        fields: dict[str, Any] = self.fields
        self.method_names = list(fields)
        fields["model"].choices = build_method_choices(MODELS)
        fields["units"].choices = [
            ("", _("Those usual for the language")),
            *build_method_choices(UNITS),
        ]
        topic_languages, document_languages = task.topic_languages, task.document_languages
        if len(topic_languages) > 1:
            choices = [(code, languages.get_language_name(code)) for code in topic_languages]
            fields["topic_language"] = forms.ChoiceField(label=_("Topic language"), choices=choices)
        if len(document_languages) > 1:
            fields["merging"] = forms.ChoiceField(
                label=_("Merging method"),
                choices=build_method_choices(MERGES, BASELINE_MERGE_METHODS),
                initial=BaselineOptions.merging,
            )
        if get_image_corpus(task.collections.all()):
            choices = [("", _("Text only")), *ImageQuerySource.choices]  # type: ignore[list-item]
            fields["images"] = forms.ChoiceField(label=_("Images"), choices=choices, required=False)
        if target_languages := [
            code
            for code in document_languages
            if any(is_cross_language(code, topic_language) for topic_language in topic_languages)
        ]:
            fields["translated_topics"] = forms.BooleanField(
                label=_("Use the track's translations of the topics"),
                required=False,
                help_text=_("For languages without a dictionary. The run is marked as manual."),
            )
        self.shared_names = [name for name in fields if name not in self.method_names]
        for code in target_languages:
            label = _("Into %s") % languages.get_language_name(code)
            fields[DICTIONARY_FIELD_PREFIX + code] = forms.FileField(label=label, required=False)

    def get_options(self) -> dict[str, Any]:
        values = {name: value for name, value in self.cleaned_data.items() if value}
        uploads = [name for name in values if name.startswith(DICTIONARY_FIELD_PREFIX)]
        dictionaries = {
            name.removeprefix(DICTIONARY_FIELD_PREFIX): values.pop(name) for name in uploads
        }
        fields = values.pop("topic_fields")
        return values | {"fields": fields, "dictionaries": dictionaries}


def get_ranking_task_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> Task:
    tasks = get_overseen_ranking_tasks(request.user).filter_by_slugs(campaign_slug, task_slug)
    return get_object_or_404(tasks.prefetch_related("collections"))


def _get_corpus_error(task: Task) -> str:
    try:
        get_complete_text_corpora(task.collections.all())
    except ValidationError as error:
        return " ".join(error.messages)
    return ""


@require_form_methods
def manage_baselines(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str
) -> HttpResponse:
    task = get_ranking_task_or_404(request, campaign_slug, task_slug)

    def save_form(form: BaselineForm) -> Job:
        varied = "varied" in request.POST
        return request_baselines(task, **form.get_options(), varied=varied, actor=request.user)

    form = build_form(request, BaselineForm, task=task)
    return handle_form(
        request,
        form,
        save_form,
        task,
        template="runs/baselines/baselines.html",
        runs=get_generated_runs(task).active(),
        jobs=task.track.jobs.unfinished().filter(
            handler__in=["runs.baselines", "runs.fuse"], arguments__task=task.pk
        ),
        corpus_error=_get_corpus_error(task),
        can_merge=get_mergeable_runs(task).exists(),
        method_fields=[form[name] for name in form.method_names],
        shared_fields=[form[name] for name in form.shared_names],
        dictionary_fields=[
            field for field in form if field.name.startswith(DICTIONARY_FIELD_PREFIX)
        ],
    )
