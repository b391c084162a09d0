"""The URLs of the campaign app's API endpoints, below /api/v1/."""

from django.urls import path

from campaign.api import (
    accounts,
    agreements,
    audit,
    collections,
    connections,
    invitations,
    jobs,
    teams,
    topics,
    tracks,
    translations,
)
from campaign.api.base import build_viewset_urls
from campaign.http.paths import (
    AGREEMENT_API_PATH,
    CAMPAIGN_API_PATH,
    COLLECTION_API_PATH,
    TOPIC_API_PATH,
    TRACK_API_PATH,
    TRANSLATIONS_API_PATH,
)

urlpatterns = [
    # Accounts
    path("sign-up/", accounts.SignUpView.as_view(), name="sign-up"),
    path("sign-in/", accounts.SignInView.as_view(), name="sign-in"),
    path("welcome/<slug:token>/", accounts.FirstOrganizerView.as_view(), name="first-organizer"),
    path(
        "forgotten-password/",
        accounts.PasswordResetRequestView.as_view(),
        name="forgotten-password",
    ),
    path("new-password/<slug:token>/", accounts.PasswordResetView.as_view(), name="new-password"),
    path("reset-links/", accounts.ResetLinkView.as_view(), name="reset-link"),
    path("account/", accounts.AccountView.as_view(), name="account"),
    path("account/email/", accounts.AccountEmailView.as_view(), name="address"),
    path("account/password/", accounts.AccountPasswordView.as_view(), name="password"),
    path("account/connections/", connections.ConnectionListView.as_view(), name="connections"),
    path("account/connections/<int:pk>/", connections.ConnectionView.as_view(), name="connection"),
    *build_viewset_urls("account/tokens", accounts.TokenViewSet, "token"),
    # Campaigns, tracks and tasks
    *build_viewset_urls("campaigns", tracks.CampaignViewSet, "campaign"),
    *build_viewset_urls(CAMPAIGN_API_PATH + "tracks", tracks.TrackViewSet, "track"),
    *build_viewset_urls(CAMPAIGN_API_PATH + "tasks", tracks.TaskViewSet, "task"),
    # Teams and roles
    *build_viewset_urls(CAMPAIGN_API_PATH + "teams", teams.TeamViewSet, "team"),
    *build_viewset_urls(CAMPAIGN_API_PATH + "roles", teams.RoleViewSet, "role"),
    # Invitations
    *build_viewset_urls(
        CAMPAIGN_API_PATH + "invitations", invitations.InvitationViewSet, "invitation"
    ),
    path(CAMPAIGN_API_PATH + "roster/", invitations.RosterImportView.as_view(), name="roster"),
    path("invitation/<slug:token>/", invitations.InvitationLinkView.as_view(), name="invitation"),
    # Data-use agreement
    path(AGREEMENT_API_PATH, agreements.CurrentAgreementView.as_view(), name="agreement"),
    path(
        AGREEMENT_API_PATH + "accept/",
        agreements.AcceptAgreementView.as_view(),
        name="agreement-accept",
    ),
    path(
        AGREEMENT_API_PATH + "versions/",
        agreements.AgreementVersionListView.as_view(),
        name="agreement-versions",
    ),
    path(
        AGREEMENT_API_PATH + "acceptances/",
        agreements.AcceptanceListView.as_view(),
        name="acceptances",
    ),
    path(
        AGREEMENT_API_PATH + "acceptances.csv",
        agreements.AcceptanceExportView.as_view(),
        name="acceptances-export",
    ),
    # Collections and documents
    *build_viewset_urls(
        CAMPAIGN_API_PATH + "collections", collections.CollectionViewSet, "collection"
    ),
    *build_viewset_urls(
        COLLECTION_API_PATH + "imports", collections.DocumentImportViewSet, "document-import"
    ),
    path(
        COLLECTION_API_PATH + "replacements/<int:pk>/",
        collections.DocumentReplacementView.as_view(),
        name="document-replacement",
    ),
    path(
        COLLECTION_API_PATH + "preview/",
        collections.DocumentPreviewView.as_view(),
        name="document-preview",
    ),
    path(
        COLLECTION_API_PATH + "download/",
        collections.CollectionDownloadView.as_view(),
        name="collection-download",
    ),
    path(
        COLLECTION_API_PATH + "documents/",
        collections.DocumentListView.as_view(),
        name="document-list",
    ),
    path(
        COLLECTION_API_PATH + "documents/<slug:field>/",
        collections.CollectionMediaView.as_view(),
        name="collection-media",
    ),
    # Topics
    *build_viewset_urls(TRACK_API_PATH + "topics", topics.TopicViewSet, "topic"),
    *build_viewset_urls(TOPIC_API_PATH + "comments", topics.TopicCommentViewSet, "topic-comment"),
    *build_viewset_urls(TOPIC_API_PATH + "images", topics.TopicImageViewSet, "topic-image"),
    path(
        TOPIC_API_PATH + "texts/<str:language>/", topics.TopicTextView.as_view(), name="topic-text"
    ),
    path(
        TRACK_API_PATH + "topics/download/",
        topics.TopicDownloadView.as_view(),
        name="topics-download",
    ),
    # Translations
    path(
        CAMPAIGN_API_PATH + "translations/",
        translations.TranslationProgressView.as_view(),
        name="translations",
    ),
    path(
        TRANSLATIONS_API_PATH, translations.TranslationListView.as_view(), name="track-translations"
    ),
    path(
        TRANSLATIONS_API_PATH + "confirm/",
        translations.TranslationConfirmationView.as_view(),
        name="translations-confirm",
    ),
    path(
        TRANSLATIONS_API_PATH + "import/",
        translations.TranslationImportView.as_view(),
        name="translations-import",
    ),
    path(
        TRANSLATIONS_API_PATH + "download/",
        translations.TranslationDownloadView.as_view(),
        name="translations-download",
    ),
    # Jobs
    *build_viewset_urls(CAMPAIGN_API_PATH + "jobs", jobs.JobViewSet, "job"),
    path(CAMPAIGN_API_PATH + "queues/", jobs.QueueListView.as_view(), name="queues"),
    # Audit log
    path(CAMPAIGN_API_PATH + "audit-log/", audit.AuditEventListView.as_view(), name="audit-log"),
    path("audit-log/", audit.SiteAuditEventListView.as_view(), name="site-audit-log"),
]
