"""The Python strings of this type that assessors read."""

from django.utils.translation import gettext_lazy as _

JUDGING_WORDING = {
    "items": _("Items"),
    "item_position": _("Item {number} of {total}"),
    "items_added": _("More items have been added to your list."),
    "all_judged": _("Every item is labelled."),
    "unjudged_items": _(
        "Items that are not labelled: {count}. They stay unjudged, and the organizers see that."
    ),
}
UNKNOWN_LABEL = _("The track has no label “%(label)s”. Reload the page.")
ONE_LABEL_REQUIRED = _("Choose exactly one label.")
