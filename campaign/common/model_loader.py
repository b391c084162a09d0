"""Building model instances from the rows of a compiled query, for `prepared_queries`."""

from collections.abc import Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model
from django.db.models.base import ModelState
from django.db.models.signals import post_init, pre_init


class ModelLoader:
    """Does the work of `Model.from_db` and `select_related`, with the columns resolved once.

    `class_info` and `select` are the `klass_info` and `select` of an SQL compiler.
    """

    def __init__(self, class_info: dict[str, Any], select: Sequence[Any]) -> None:
        self.model: type[Model] = class_info["model"]
        if not _has_default_construction(self.model):
            raise TypeError(f"{self.model.__name__} cannot be loaded without its constructor.")
        indexes = class_info["select_fields"]
        self.names = [select[index][0].target.attname for index in indexes]
        self.columns = slice(indexes[0], indexes[-1] + 1)
        self.pk_index = indexes[self.names.index(self.model._meta.pk.attname)]
        self.relations = [
            (ModelLoader(info, select), info["local_setter"], info["remote_setter"])
            for info in class_info.get("related_klass_infos", [])
        ]

    def load_instance(self, row: Sequence[Any]) -> Model | None:
        """Return the instance in `row`, or None if an outer join found none."""
        if row[self.pk_index] is None:
            return None
        instance = object.__new__(self.model)
        state = instance._state = ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        instance.__dict__.update(zip(self.names, row[self.columns], strict=True))
        for loader, set_related, set_reverse in self.relations:
            set_related(instance, related := loader.load_instance(row))
            if related is not None:
                set_reverse(related, instance)
        return instance


def _has_default_construction(model: type[Model]) -> bool:
    overrides_construction = any(
        {"__init__", "from_db"} & vars(base).keys()
        for base in model.__mro__
        if base not in (Model, object)
    )
    has_receivers = pre_init.has_listeners(model) or post_init.has_listeners(model)
    return not (overrides_construction or has_receivers or model._meta.parents)
