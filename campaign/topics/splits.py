"""The confirmation required to move a judged topic to the other split."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from campaign import hooks
from campaign.models import QrelsVersion, Split, Topic
from campaign.storage.files import StoredFile, load_table


class MoveUnconfirmed(ValidationError):
    """The topic was not moved. Repeating the call with `confirm` equal to `total` moves it."""

    def __init__(self, effects: list[str], total: int) -> None:
        super().__init__([*effects, _("To move it, confirm with the total, %d.") % total])
        self.effects, self.total = effects, total


def require_move_confirmation(topic: Topic, split: str, confirm: int) -> None:
    """Raise MoveUnconfirmed if `topic` has judgments and `confirm` is not their total."""
    if split == topic.split:
        return
    version = QrelsVersion.objects.get_latest_frozen(topic.track, topic.split)
    counts = {
        "assessed": sum(hooks.count_assessed_judgments.call(topic)),
        "imported": sum(hooks.count_imported_split_judgments.call(topic)),
        "frozen": _count_rows(version.file, topic) if version else 0,
    }
    total = sum(counts.values())
    if total in (0, confirm):
        return
    templates = {
        "assessed": _(
            "Its judgments by assessors (%(assessed)d) move with it: they count in the next "
            "%(new)s qrels, and no longer in the next %(old)s qrels."
        ),
        "imported": _(
            "Its imported judgments (%(imported)d) stay with their %(old)s sources, and count in "
            "no later qrels until the topic is moved back or they are imported as %(new)s qrels."
        ),
        "frozen": _(
            "Its frozen judgments (%(frozen)d) stay in %(version)s. Freeze the %(old)s qrels again "
            "to take the topic out of the %(old)s scores."
        ),
    }
    values = counts | {"old": topic.split, "new": split, "version": version}
    effects = [templates[name] % values for name, count in counts.items() if count]
    if split == Split.TRAINING:
        effects.append(_("Teams may see scores on training topics before any release."))
    else:
        effects.append(_("Teams may already have seen this topic's training scores or qrels."))
    raise MoveUnconfirmed(effects, total)


def _count_rows(table: StoredFile, topic: Topic) -> int:
    return int((load_table(table, ["topic"])["topic"] == topic.identifier).sum())
