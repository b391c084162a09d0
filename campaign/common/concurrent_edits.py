"""Field-level merging of concurrent edits to the same row."""

from copy import deepcopy
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.utils.translation import gettext as _

INITIAL_VALUES_ATTRIBUTE = "_initial_values"


def begin_edit(instance: models.Model) -> None:
    """Snapshot the field values of a saved `instance`. Call this before modifying it."""
    if instance._state.adding:
        return
    model_options = instance._meta
    values: dict[str, Any] = {
        field.name: deepcopy(field.value_from_object(instance)) for field in model_options.fields
    }
    values |= {
        field.name: set(field.value_from_object(instance)) for field in model_options.many_to_many
    }
    setattr(instance, INITIAL_VALUES_ATTRIBUTE, values)


def end_edit(instance: models.Model) -> None:
    vars(instance).pop(INITIAL_VALUES_ATTRIBUTE, None)


def get_initial_related[Row](instance: models.Model, name: str, default: set[Row]) -> set[Row]:
    """Return the rows that the many-to-many field `name` had at `begin_edit`, or `default`."""
    return getattr(instance, INITIAL_VALUES_ATTRIBUTE, {}).get(name, default)


@transaction.atomic
def merge_concurrent_changes(instance: models.Model) -> bool:
    """Lock the row, and copy into `instance` the fields saved concurrently since `begin_edit`.

    Returns whether any were copied. Raises ValidationError if the row was deleted, or if both edits
    changed one field to different values.
    """
    if (initial_values := getattr(instance, INITIAL_VALUES_ATTRIBUTE, None)) is None:
        return False
    queryset = type(instance)._base_manager.select_for_update(no_key=True)
    if (stored_instance := queryset.filter(pk=instance.pk).first()) is None:
        raise ValidationError(_("“%s” has just been deleted.") % instance)
    has_changes = False
    for field in instance._meta.fields:
        initial_value = initial_values[field.name]
        stored_value = field.value_from_object(stored_instance)
        if stored_value == initial_value:
            continue
        if field.editable and field.value_from_object(instance) not in (
            initial_value,
            stored_value,
        ):
            message = _("Someone has just changed this. Nothing was saved. Reload and try again.")
            raise ValidationError({field.name: message})
        setattr(instance, field.attname, stored_value)
        initial_values[field.name], has_changes = deepcopy(stored_value), True
    return has_changes
