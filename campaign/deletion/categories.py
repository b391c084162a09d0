"""The labels under which a deletion's confirmation lists the rows of each model."""

import sys
from collections.abc import Iterable

from django.db.models import F, Model, Q
from django.utils.translation import gettext_lazy as _

from campaign import hooks
from campaign.hooks import CategoriesByModel, DeletionCategory
from campaign.models import (
    Acceptance,
    Agreement,
    AnswerKey,
    Collection,
    DocumentBatch,
    DocumentFile,
    DocumentUpload,
    FormerSlug,
    Invitation,
    Job,
    LoadRecord,
    MailBody,
    MailDelivery,
    QrelsVersion,
    Role,
    Task,
    Team,
    Topic,
    TopicComment,
    TopicImage,
    TopicText,
    TopicUpload,
    Track,
)
from campaign.models.campaigns import FormerRole
from campaign.models.collections import DeletedImport
from campaign.models.qrels import TopicDeletion, TopicWithdrawal
from campaign.models.teams import FormerModel
from campaign.models.topics import TranslationChange


def _get_campaign_categories() -> CategoriesByModel:
    return {
        QrelsVersion: [DeletionCategory(40, _("qrels versions"), counts_toward_total=True)],
        DocumentBatch: [DeletionCategory(50, _("imports of documents"), counts_toward_total=True)],
        Topic: [DeletionCategory(60, _("topics"), counts_toward_total=True)],
        Track: [DeletionCategory(80, _("tracks"), name_field="title")],
        Task: [DeletionCategory(90, _("tasks"), name_field="title")],
        Collection: [DeletionCategory(100, _("collections"), name_field="slug")],
        Team: [DeletionCategory(110, _("teams"), name_field="name")],
        Role: [
            DeletionCategory(120, _("organizers"), Q(kind="organizer"), "user__name"),
            DeletionCategory(120, _("coordinators"), Q(kind="coordinator"), "user__name"),
            DeletionCategory(120, _("assessors"), Q(kind="assessor"), "user__name"),
            DeletionCategory(120, _("translators"), Q(kind="translator"), "user__name"),
            DeletionCategory(120, _("team members"), Q(kind="member"), "user__name"),
        ],
        Invitation: [DeletionCategory(130, _("invitations"), Q(accepted_at=None), "email")],
        Agreement: [DeletionCategory(140, _("versions of the data-use agreement"))],
        Acceptance: [DeletionCategory(150, _("acceptances of the data-use agreement"))],
        TopicText: [
            DeletionCategory(160, _("translations"), ~Q(language=F("topic__original_language")))
        ],
        TopicImage: [DeletionCategory(170, _("example images"))],
        TopicComment: [DeletionCategory(180, _("review comments"))],
        AnswerKey: [DeletionCategory(190, _("answer keys"))],
        DocumentUpload: [DeletionCategory(200, _("document uploads that await import"))],
        # Not listed: derived data and internal records that depend on a listed row.
        DeletedImport: [],
        DocumentFile: [],
        FormerModel: [],
        FormerRole: [],
        FormerSlug: [],
        Job: [],
        LoadRecord: [],
        MailBody: [],
        MailDelivery: [],
        Task.collections.through: [],
        TopicDeletion: [],
        TopicUpload: [],
        TopicWithdrawal: [],
        TranslationChange: [],
    }


def collect_declared_categories() -> CategoriesByModel:
    categories = _get_campaign_categories()
    for app_categories in hooks.get_deletion_categories.call():
        categories |= app_categories
    return categories


def get_deletion_categories(models: Iterable[type[Model]]) -> CategoriesByModel:
    """Return the categories of each model, by default one labelled with its `verbose_name_plural`.

    The default ensures that the confirmation also lists the rows of undeclared models.
    """
    declared_categories = collect_declared_categories()
    return {
        model: declared_categories.get(
            model, [DeletionCategory(sys.maxsize, str(model._meta.verbose_name_plural))]
        )
        for model in models
    }
