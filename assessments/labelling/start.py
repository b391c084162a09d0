"""Estimating and starting a labelling."""

from dataclasses import asdict, dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from assessments.labelling.items import ItemReader, load_item_ids, select_trial_items
from assessments.labelling.job import get_overlapping_jobs, run_labelling
from assessments.labelling.permissions import require_permissions
from assessments.labelling.replies import DatabaseReplyCache
from assessments.labelling.sources import build_model_source, find_replaced_source
from assessments.models import JudgmentImport, Labelling
from assessments.track_types import allows_model_labels, get_judging_scheme
from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.jobs import enqueue_job
from campaign.models import Job, Split, Track, User
from cranfield.labelling.labeller import CostEstimate, estimate_cost
from cranfield.labelling.prompts import GradingPrompt
from cranfield.labelling.settings import (
    DEFAULT_PROMPT,
    STATEMENT_PROMPT,
    LabellingSettingError,
    LabellingSettings,
)

DEFAULT_TRIAL_SIZE = 5
MAX_TRIAL_SIZE = 20
# A larger pool's cost is extrapolated from a sample of this size.
ESTIMATE_SAMPLE_SIZE = 400
MAX_NAME_CHARACTERS = 100


@dataclass(frozen=True)
class LabellingPreview:
    # Unsaved, with its `estimate` and `instructions`.
    labelling: Labelling
    is_sampled: bool
    replaced_source: JudgmentImport | None


def get_default_prompt(track: Track) -> str:
    return STATEMENT_PROMPT if get_judging_scheme(track).judges_statements else DEFAULT_PROMPT


def preview_labelling(
    track: Track,
    *,
    split: str = Split.TEST,
    name: str = "",
    trial_size: int | None = None,
    **options: Any,
) -> LabellingPreview:
    """Validate a labelling and estimate its cost, without sending anything.

    `options` are LabellingSettings fields. `name` defaults to the model's. Raises ValidationError.
    """
    if not allows_model_labels(track):
        raise ValidationError(
            _("A model can label only tracks that judge whole documents or statements.")
        )
    if trial_size is not None and not 1 <= trial_size <= MAX_TRIAL_SIZE:
        message = _("A trial has 1 to %(maximum)d items, got %(size)d.")
        raise ValidationError(
            {"trial_size": message % {"maximum": MAX_TRIAL_SIZE, "size": trial_size}}
        )
    options = {"prompt": get_default_prompt(track), **options}
    try:
        prompt = GradingPrompt(
            LabellingSettings(**options),
            dict(track.grade_scale),
            track.guidelines,
            get_judging_scheme(track).judges_statements,
        )
    except LabellingSettingError as error:
        raise ValidationError({error.name: str(error)}) from None
    labelling = Labelling(
        track=track,
        split=split,
        name=(name.strip() or prompt.settings.model.strip()[:MAX_NAME_CHARACTERS]).strip(),
        trial_size=trial_size,
        settings=asdict(prompt.settings),
        grades={str(grade): str(label) for grade, label in track.grade_scale},
        guidelines=track.guidelines,
        instructions=prompt.instructions,
    )
    build_model_source(labelling)
    replaced_source = None if trial_size else find_replaced_source(labelling)
    item_ids = load_item_ids(track, split)
    if item_ids.is_empty():
        raise ValidationError(_("The pool is empty. Build it first."))
    if trial_size:
        item_ids = select_trial_items(track, split, item_ids, trial_size)
    is_sampled = item_ids.height > ESTIMATE_SAMPLE_SIZE
    sample = item_ids.sample(ESTIMATE_SAMPLE_SIZE, seed=0) if is_sampled else item_ids
    estimate = estimate_cost(
        ItemReader(track, split).iter_items(sample), prompt, DatabaseReplyCache(labelling)
    )
    labelling.estimate = _scale_estimate(estimate, item_ids.height / sample.height)
    return LabellingPreview(labelling, is_sampled, replaced_source)


def _scale_estimate(estimate: CostEstimate, factor: float) -> dict[str, int]:
    return {name: round(count * factor) for name, count in asdict(estimate).items()}


def _require_unused_name(labelling: Labelling) -> None:
    if Labelling.objects.filter(
        track=labelling.track,
        split=labelling.split,
        name=labelling.name,
        trial_size=None,
        job__in=Job.objects.unfinished(),
    ).exists():
        message = _("An unfinished labelling will create the source “%s”. Choose another name.")
        raise ValidationError({"name": message % labelling.name})


def start_labelling(track: Track, *, actor: User | None, **options: Any) -> Labelling:
    """Enqueue a labelling. `options` are those of `preview_labelling`.

    Raises ValidationError if an option is invalid, a permission is missing, or an unfinished
    labelling has the same model and prompt or the same source name.
    """
    labelling = preview_labelling(track, **options).labelling
    require_permissions(track, labelling.split)
    title = (
        _("Try %(model)s on the pool of %(track)s")
        if labelling.trial_size
        else _("Label the pool of %(track)s with %(model)s")
    )
    with transaction.atomic():
        lock_row(track)
        if get_overlapping_jobs(labelling).exists():
            raise ValidationError(
                _("A labelling with this model and prompt is unfinished. Wait, or cancel it.")
            )
        if not labelling.trial_size:
            _require_unused_name(labelling)
        labelling.job = enqueue_job(
            run_labelling,
            {},
            scope=track,
            title=title % {"model": labelling.settings["model"], "track": track},
            actor=actor,
        )
        labelling.created_by = actor
        labelling.save()
        labelling.job.link = labelling.get_absolute_url()
        labelling.job.save(update_fields=["link"])
        record_event(
            track.campaign,
            actor,
            "labelling.requested",
            labelling,
            split=labelling.split,
            trial_size=labelling.trial_size,
            **labelling.settings,
        )
    return labelling
