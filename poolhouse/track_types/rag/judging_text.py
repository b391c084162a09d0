"""The texts that assessors of generated answers read. They are translated."""

from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from campaign.track_types import Wording

# `Track.grades` stores these in English.
GRADE_LABELS = {
    "0": gettext_noop("No support"),
    "1": gettext_noop("Partial support"),
    "2": gettext_noop("Full support"),
}
IMPORTANCE_LABELS = {"vital": _("Vital"), "okay": _("Okay")}
NUGGET_HEADING = _("Does this answer support the nugget?")
SENTENCE_HEADING = _("Does the cited document support the sentence?")
WORDING = Wording(
    item_position=_("Item {number} of {total}"),
    all_items=_("All nuggets and sentences"),
    last_open_item=_("This is the only item left."),
    items_added=_("More items have been added to your list."),
    all_judged=_("Every nugget and sentence has a grade."),
    unjudged_items=_(
        "Items without a grade: {count}. They stay unjudged, and the organizers see that."
    ),
)

EMPTY_NUGGET_ERROR = _("Write the nugget's text.")
LONG_NUGGET_ERROR = _("A nugget has at most %(maximum)d characters, got %(count)d. Shorten it.")
IMPORTANCE_ERROR = _("The importance must be vital or okay, got “%(value)s”.")
REPEATED_NUGGET_ERROR = _("The topic already has this nugget.")
NUGGET_LIMIT_ERROR = _("Topic %(topic)s can have at most %(maximum)d nuggets. Delete some first.")
CHANGED_NUGGET_ERROR = _("Someone has just changed or deleted this nugget. Look at it again.")
REWORDING_WARNING = _(
    "This nugget is being judged. Say whether the new wording keeps its judgments. "
    "Judgments so far: %(count)d."
)
DELETION_WARNING = _("Deleting this nugget discards its judgments. Judgments so far: %(count)d.")
WRITE_NUGGETS = _("Write nuggets")
