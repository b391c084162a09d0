"""The model source that a labelling creates."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from assessments.judgments.imports import build_source
from assessments.models import JudgmentImport, Labelling

MODEL_SOURCE_KIND = "model"


def build_model_source(labelling: Labelling) -> JudgmentImport:
    """Return the unsaved, empty source. Raises ValidationError if its name is invalid."""
    return build_source(
        labelling.track,
        name=labelling.name,
        kind=MODEL_SOURCE_KIND,
        split=labelling.split,
        actor=labelling.created_by,
    )


def find_replaced_source(labelling: Labelling) -> JudgmentImport | None:
    """Return the model source with the labelling's name.

    Raises ValidationError for a human source, and for one that is newer than a saved `labelling`,
    whose preview could not announce the replacement.
    """
    sources = JudgmentImport.objects.current(labelling.track, labelling.split)
    source = sources.filter(name=labelling.name).first()
    if source and not source.is_model:
        message = _("“%s” is a source of human judgments. Choose another name.") % source
        raise ValidationError({"name": message})
    if source and labelling.pk and source.created_at > labelling.created_at:
        message = _(
            "The source “%s” was created after this labelling was requested, and was not replaced. "
            "Label again to replace it, or to choose another name."
        )
        raise ValidationError({"name": message % source})
    return source
