"""The pooling strategy form and its field builders."""

from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext_lazy as _

from assessments.adaptive.batches import DEFAULT_BACKLOG_SIZE
from assessments.adaptive.budget import MAX_BUDGET_HOURS, MAX_BUDGET_JUDGMENTS
from assessments.adaptive.plans import (
    MAX_BACKLOG_SIZE,
    PLAN_SETTINGS,
    get_model_source_names,
    supports_adaptive_judging,
)
from assessments.judgments.imported_grades import get_human_imports
from assessments.models import AdaptivePlan, Pool, PoolBuild
from assessments.pools.strategies import (
    JudgingOrder,
    get_active_track_runs,
    get_pooling_method_choices,
)
from assessments.progress.timing import MAX_ACTIVE_SECONDS
from assessments.track_types import get_judging_scheme
from campaign.models import Track
from cranfield import languages
from cranfield.pooling import MAX_POOL_DEPTH

DEFAULT_STRATA = "10:1,100:0.2"
PLAN_FIELD_NAMES = ["judgments", "hours", "seconds_each", *PLAN_SETTINGS]


def build_count_field(label: Any, help_text: Any = "") -> forms.IntegerField:
    return forms.IntegerField(
        label=label, help_text=help_text, min_value=1, max_value=MAX_POOL_DEPTH, required=False
    )


def build_twice_percent_field() -> forms.IntegerField:
    return forms.IntegerField(
        label=_("Judged twice, in %"),
        help_text=_("A random share of the pool. Assessors cannot tell which."),
        min_value=0,
        max_value=100,
        required=False,
    )


class PoolMethod(models.TextChoices):
    DEPTH = "depth", _("Depth-k: judge the whole pool")
    SAMPLE = "sample", _("A stratified sample of the pool")
    ADAPTIVE = "adaptive", _("Adaptive: judge within a budget")


def build_model_source_field(track: Track, split: str, current_name: str = "") -> forms.ChoiceField:
    names = dict.fromkeys(filter(None, [*get_model_source_names(track, split), current_name]))
    return forms.ChoiceField(
        label=_("Model labels as a feature"),
        help_text=_("They are calibrated on people's grades, and never count as judgments."),
        choices=[("", _("None")), *((name, name) for name in names)],
        required=False,
    )


def build_backlog_size_field() -> forms.IntegerField:
    return forms.IntegerField(
        label=_("Documents in hand"),
        help_text=_("For each assessor. Left empty, up to %d. More adapts less.")
        % DEFAULT_BACKLOG_SIZE,
        min_value=1,
        max_value=MAX_BACKLOG_SIZE,
        required=False,
    )


class BudgetForm(forms.Form):
    judgments = forms.IntegerField(
        label=_("Budget in judgments"),
        help_text=_("Over all topics, second opinions included."),
        min_value=1,
        max_value=MAX_BUDGET_JUDGMENTS,
        required=False,
    )
    hours = forms.FloatField(
        label=_("Or in hours"),
        help_text=_("Of all assessors together, at their measured pace."),
        min_value=0,
        max_value=MAX_BUDGET_HOURS,
        required=False,
    )


class BudgetIncreaseForm(BudgetForm):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["judgments"].label = _("Judgments to add")
        self.fields["hours"].label = _("Or hours to add")


class PlanSettingsForm(forms.Form):
    def __init__(self, plan: AdaptivePlan, **kwargs: Any) -> None:
        super().__init__(initial={name: getattr(plan, name) for name in PLAN_SETTINGS}, **kwargs)
        self.fields["model_source"] = build_model_source_field(
            plan.track, plan.split, plan.model_source
        )
        self.fields["backlog_size"] = build_backlog_size_field()


class StrategyForm(BudgetForm):
    method = forms.ChoiceField(
        label=_("Method"),
        choices=PoolMethod.choices,
        widget=forms.RadioSelect,
        help_text=_(
            "Depth-k is the default, because it makes the most reusable collection. Adaptive "
            "judging orders these runs with a fraction of the judgments, but its scores are "
            "estimates, and its qrels serve later systems less well."
        ),
        required=False,
    )
    depth = build_count_field(_("Depth"), _("The top ranks of each run and topic."))
    strata = forms.CharField(
        label=_("Strata"),
        help_text=_(
            "Each stratum's last rank and sampling rate. 10:1,100:0.2 takes every document to "
            "rank 10, and a fifth of the others to rank 100. Score with xinfAP and infNDCG."
        ),
        required=False,
    )
    seed = forms.IntegerField(
        label=_("Seed"), help_text=_("The same runs and seed give the same sample."), required=False
    )
    runs_per_team = build_count_field(
        _("Runs per team and task"), _("By the teams' priorities. Left empty, all runs.")
    )
    include_late = forms.BooleanField(label=_("Include late runs"), required=False)
    runs = forms.TypedMultipleChoiceField(
        label=_("Only these runs"),
        coerce=int,
        required=False,
        widget=forms.SelectMultiple({"size": 10}),
    )
    budget = build_count_field(
        _("Documents per topic"),
        _("What is in the pool counts towards it. Empty the depth to draw on whole runs."),
    )
    weighting = forms.ChoiceField(
        label=_("Likeliest documents by"),
        choices=get_pooling_method_choices,
        help_text=_("Decides what a budget keeps, and what comes first."),
    )
    order = forms.ChoiceField(
        label=_("Order of judging"),
        choices=JudgingOrder.choices,
        help_text=_("Shuffled, a document's place says nothing of its rank."),
    )
    twice_percent = build_twice_percent_field()
    rejudge_imported = forms.BooleanField(
        label=_("Also hand out what has an imported grade"),
        help_text=_("Otherwise an imported human grade is used, and nobody judges the item again."),
        required=False,
    )
    seconds_each = forms.FloatField(
        label=_("Seconds per judgment"),
        help_text=_("For estimates, and for a budget in hours until a pace is measured."),
        min_value=1,
        max_value=MAX_ACTIVE_SECONDS * 12,
        required=False,
    )

    def __init__(self, track: Track, split: str, **kwargs: Any) -> None:
        last_build = PoolBuild.objects.filter(track=track, split=split).last()
        # An incremental build defaults to the previous build's strategy, except for `runs`.
        initial = {
            "depth": track.pool_depth,
            **(last_build.strategy if last_build else {}),
            "runs": [],
        }
        initial["twice_percent"] = Pool.objects.get_twice_percent(track, split)
        initial["rejudge_imported"] = Pool.objects.get_rejudge_imported(track, split)
        plan = AdaptivePlan.objects.in_split(track, split).first()
        is_adaptive = plan and plan.state != AdaptivePlan.State.COMPLETED
        initial["method"] = PoolMethod.ADAPTIVE if is_adaptive else PoolMethod.DEPTH
        if initial.get("strata") and not is_adaptive:
            initial["method"] = PoolMethod.SAMPLE
        initial["strata"] = initial.get("strata") or DEFAULT_STRATA
        initial.setdefault("seed", 0)
        super().__init__(initial=initial, **kwargs)
        self.offers_adaptive = supports_adaptive_judging(track)
        self.has_plan = plan is not None
        self.fields["model_source"] = build_model_source_field(track, split)
        self.fields["backlog_size"] = build_backlog_size_field()
        self.has_model_sources = bool(get_model_source_names(track, split))
        self.has_human_imports = initial["rejudge_imported"] or bool(
            get_human_imports(track, split)
        )
        language_codes = track.document_languages
        self.pools_by_rank = get_judging_scheme(track).pools_by_rank
        if not self.pools_by_rank:
            for name in ("depth", "budget", "order", "weighting"):
                del self.fields[name]
        self.languages = language_codes if len(language_codes) > 1 and self.pools_by_rank else []
        for code in self.languages:
            self.fields[f"depth_{code}"] = build_count_field(languages.get_language_name(code))
            self.initial[f"depth_{code}"] = initial.get("depth_by_language", {}).get(code)
        choices_by_task: dict[str, list[tuple[int, str]]] = {}
        runs = get_active_track_runs(track).order_by("task", "team__name", "priority")
        for pk, task, team, name, is_late in runs.values_list(
            "pk", "task__title", "team__name", "name", "is_late"
        ):
            label = _("%(team)s: %(run)s (late)") if is_late else "%(team)s: %(run)s"
            choices_by_task.setdefault(task, []).append((pk, label % {"team": team, "run": name}))
        self.fields["runs"].choices = list(choices_by_task.items())  # type: ignore[attr-defined]
        self.has_runs = bool(choices_by_task)

    def get_depth_fields(self) -> list[forms.BoundField]:
        return [self[f"depth_{code}"] for code in self.languages]

    def has_language_depths(self) -> bool:
        return any(field.value() for field in self.get_depth_fields())

    def is_adaptive(self) -> bool:
        return self["method"].value() == PoolMethod.ADAPTIVE

    def get_plan_options(self) -> dict[str, Any]:
        """Return the arguments that `request_adaptive_build` takes beyond `get_options`."""
        return {name: self.cleaned_data[name] for name in PLAN_FIELD_NAMES}

    def get_options(self) -> dict[str, Any]:
        """Return the keyword arguments for `build_pool`. Raise `ValidationError` if invalid."""
        if not self.is_valid():
            raise ValidationError(
                [f"{field.label}: {error}" for field in self for error in field.errors]
            )
        excluded_names = ["method", *PLAN_FIELD_NAMES]
        options = {
            name: value for name, value in self.cleaned_data.items() if name not in excluded_names
        }
        if self.is_adaptive():
            # The page hides these fields.
            options |= {"order": JudgingOrder.SHUFFLED, "budget": None}
        depths = {code: depth for code in self.languages if (depth := options.pop(f"depth_{code}"))}
        strata, seed = options.pop("strata"), options.pop("seed")
        if self.cleaned_data["method"] == PoolMethod.SAMPLE:
            if not strata:
                raise ValidationError(_("Give the strata, such as %s.") % DEFAULT_STRATA)
            options |= {"strata": strata, "seed": seed or 0, "depth": None, "budget": None}
            depths = {}
        return options | {"depth_by_language": depths, "runs": options["runs"] or None}
