"""Finding the rows that a deletion cascades to, from the models' foreign keys.

Unlike Django's `Collector`, this loads only root keys, so a pool of any size takes one query.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db import models
from django.db.models import QuerySet
from django.db.models.deletion import get_candidate_relations_to_delete

CASCADING_ACTIONS = {"CASCADE", "DB_CASCADE"}
BLOCKING_ACTIONS = {"PROTECT", "RESTRICT"}

type RowsByModel = dict[type[models.Model], QuerySet]


def _get_foreign_keys_to(model: type[models.Model], actions: set[str]) -> list[Any]:
    """Return the foreign keys to `model` whose `on_delete` has one of the names in `actions`."""
    relations: Any = get_candidate_relations_to_delete(model._meta)
    return [relation.field for relation in relations if relation.on_delete.__name__ in actions]


def _walk_cascades(
    model: type[models.Model], lookup: str, ancestors: set[type[models.Model]]
) -> Iterator[tuple[type[models.Model], str]]:
    """Yield `model` and each model below it, with the lookup from it to the root's primary key."""
    yield model, lookup
    for field in _get_foreign_keys_to(model, CASCADING_ACTIONS):
        if field.model not in ancestors | {model}:
            yield from _walk_cascades(field.model, f"{field.name}__{lookup}", ancestors | {model})


def find_cascaded_rows(root_rows: QuerySet) -> RowsByModel:
    """Return a lazy queryset per model of the rows deleted with `root_rows`, those included."""
    # A list of keys is much cheaper to compile into a hundred querysets than a subquery.
    root_keys = list(root_rows.values_list("pk", flat=True))
    lookups_by_model = defaultdict(list)
    for model, lookup in _walk_cascades(root_rows.model, "pk__in", set()):
        lookups_by_model[model].append(lookup)
    return {
        model: _filter_by_any_lookup(model, lookups, root_keys)
        for model, lookups in lookups_by_model.items()
    }


def _filter_by_any_lookup(model: type[models.Model], lookups: list[str], keys: list) -> QuerySet:
    querysets = [model._base_manager.filter(**{lookup: keys}) for lookup in lookups]
    if len(querysets) == 1:
        return querysets[0]
    # With OR between joins, the database would scan the whole table.
    first_queryset, *other_querysets = (rows.order_by().values("pk") for rows in querysets)
    return model._base_manager.filter(pk__in=first_queryset.union(*other_querysets, all=True))


def is_deletion_blocked(cascaded_rows: RowsByModel) -> bool:
    """Return whether a PROTECT or RESTRICT foreign key forbids deleting `cascaded_rows`."""
    for model, rows in cascaded_rows.items():
        for field in _get_foreign_keys_to(model, BLOCKING_ACTIONS):
            blocking_rows = field.model._base_manager.filter(**{f"{field.name}__in": rows})
            if field.remote_field.on_delete is models.RESTRICT and field.model in cascaded_rows:
                blocking_rows = blocking_rows.exclude(pk__in=cascaded_rows[field.model])
            if blocking_rows.exists():
                return True
    return False
