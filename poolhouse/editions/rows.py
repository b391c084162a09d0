"""Copying a model instance field by field, so that a new setting carries over by default."""

from copy import deepcopy
from typing import Any

from django.db import models


def clone_row[Row: models.Model](row: Row, **overrides: Any) -> Row:
    """Return an unsaved copy of `row` without its primary key, foreign keys and dates.

    A FileField keeps its value, so both rows name one stored file. Its model must therefore be in
    `campaign.storage.sharing.SHARED_FILE_MODELS`.
    """
    values = {}
    for field in row._meta.concrete_fields:
        if field.primary_key or field.is_relation or isinstance(field, models.DateField):
            continue
        value = getattr(row, field.attname)
        is_file = isinstance(field, models.FileField)
        values[field.attname] = str(value) if is_file else deepcopy(value)
    return type(row)(**values | overrides)
