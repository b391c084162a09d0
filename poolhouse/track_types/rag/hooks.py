"""This type's implementations of `campaign.hooks`."""

from django.utils.translation import gettext_lazy as _

from campaign import hooks
from campaign.hooks import CategoriesByModel, DeletionCategory
from poolhouse.track_types.rag.models import NuggetBrief, PooledTexts, StoredNugget


@hooks.get_deletion_categories.register
def get_deletion_categories() -> CategoriesByModel:
    return {
        StoredNugget: [DeletionCategory(35, _("nuggets"), counts_toward_total=True)],
        NuggetBrief: [DeletionCategory(275, _("topics' nugget writers and relevant documents"))],
        # Derived from the pooled runs.
        PooledTexts: [],
    }
