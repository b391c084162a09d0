"""Row locks that serialize concurrent changes. SQLite locks the whole database instead."""

from django.db.models import Model


def lock_row(row: Model) -> None:
    """Lock `row` until the current transaction ends.

    A campaign's lock guards its roles and collections, and a track's lock guards its topics.
    """
    type(row)._default_manager.select_for_update(no_key=True).get(pk=row.pk)
