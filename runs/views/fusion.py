"""Views that fuse or merge runs, and compare the result with its input runs."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from campaign.models import Job, Split
from campaign.views.base import (
    AuthenticatedHttpRequest,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form
from cranfield.fusion import FUSIONS
from cranfield.merging import MERGES
from cranfield.normalization import NORMALIZATIONS
from runs.baselines.fusion import (
    RUN_MERGE_METHODS,
    get_fusable_runs,
    get_mergeable_runs,
    request_fusion,
)
from runs.baselines.fusion_comparison import compare_fused_run
from runs.baselines.system_runs import get_generated_runs
from runs.models import Run
from runs.submissions.run_names import MAX_BASE_NAME_LENGTH
from runs.views.baselines import build_method_choices, get_ranking_task_or_404


class FusionForm(forms.Form):
    """Fusion options, and a checkbox, position and weight per run.

    The per-run inputs are not form fields, because Django's widgets are slow for hundreds of runs.
    """

    method = forms.ChoiceField(
        label=_("Method"), choices=build_method_choices(FUSIONS), initial="rrf"
    )
    normalization = forms.ChoiceField(
        label=_("Normalization"),
        required=False,
        choices=[("", _("That usual for the method")), *build_method_choices(NORMALIZATIONS)],
    )
    name = forms.CharField(
        label=_("Name"),
        required=False,
        max_length=MAX_BASE_NAME_LENGTH,
        help_text=_("Teams see it on leaderboards, so do not name the parts in it."),
    )

    def __init__(self, runs: list[Run], merges: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if merges:
            choices = build_method_choices(MERGES, RUN_MERGE_METHODS)
            self.fields["method"] = forms.ChoiceField(label=_("Method"), choices=choices)
            del self.fields["normalization"]
        self.rows = [
            {"run": run, "is_chosen": f"run-{run.pk}" in self.data}
            | {name: self.data.get(f"{name}-{run.pk}", "") for name in ("place", "weight")}
            for run in runs
        ]

    def clean(self) -> dict[str, Any]:
        selected_count = sum(name.startswith("run-") for name in self.data)
        rows: list[Any] = [row for row in self.rows if row["is_chosen"]]
        if len(rows) < selected_count:
            raise forms.ValidationError(_("A chosen run has just been withdrawn. Choose again."))
        parse_number = forms.FloatField(required=False).clean
        rows.sort(
            key=lambda row: (not row["place"].strip(), parse_number(row["place"].strip()) or 0)
        )
        weights = [parse_number(row["weight"].strip()) for row in rows]
        return self.cleaned_data | {
            "runs": [row["run"].pk for row in rows],
            "weights": [weight for weight in weights if weight is not None],
        }


@require_form_methods
def combine_runs(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, merges: bool
) -> HttpResponse:
    task = get_ranking_task_or_404(request, campaign_slug, task_slug)
    eligible_runs = get_mergeable_runs(task) if merges else get_fusable_runs(task)
    runs = list(eligible_runs.order_by("task", "team__name", "priority", "pk"))

    def save_form(form: FusionForm) -> Job:
        return request_fusion(task, **form.cleaned_data, actor=request.user)

    form = build_form(request, FusionForm, runs=runs, merges=merges)
    return handle_form(
        request, form, save_form, task, template="runs/baselines/fusion.html", merges=merges
    )


@require_safe
def show_fusion_comparison(
    request: AuthenticatedHttpRequest, campaign_slug: str, task_slug: str, pk: int
) -> HttpResponse:
    task = get_ranking_task_or_404(request, campaign_slug, task_slug)
    run = get_object_or_404(get_generated_runs(task), origin=Run.Origin.FUSED, pk=pk)
    run.task = task
    split = Split.TRAINING if request.GET.get("split") == Split.TRAINING else Split.TEST
    return render_page(
        request,
        "runs/baselines/parts.html",
        task,
        run=run,
        split=split,
        has_training=task.get_topics().filter(split=Split.TRAINING).exists(),
        comparison=compare_fused_run(run, split),
    )
