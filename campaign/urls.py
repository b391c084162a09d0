"""The URLs of the campaign app's pages."""

from allauth.account import views as allauth
from django.urls import path

from campaign.http.paths import (
    CAMPAIGN_PATH,
    COLLECTION_PATH,
    INVITATION_PATH,
    TASK_PATH,
    TEAM_PATH,
    TOPIC_IMAGE_PATH,
    TOPIC_PATH,
    TRACK_PATH,
    TRANSLATIONS_PATH,
)
from campaign.models import Team
from campaign.views import (
    accounts,
    agreements,
    audit,
    collections,
    deletion,
    documents,
    invitations,
    jobs,
    links,
    providers,
    roles,
    teams,
    topic_detail,
    topic_list,
    topic_text_deletion,
    topic_texts,
    tracks,
    translations,
)
from campaign.views.account_forms import ChangePasswordForm, SetPasswordForm, SignInForm, SignUpForm
from campaign.views.base import require_form_methods

# django-allauth's other views require verified addresses, or build links from the Host header.
ALLAUTH_VIEWS = [
    ("login/", allauth.LoginView.as_view(form_class=SignInForm), "login"),
    ("signup/", allauth.SignupView.as_view(form_class=SignUpForm), "signup"),
    ("logout/", allauth.logout, "logout"),
    ("inactive/", allauth.account_inactive, "inactive"),
    (
        "password/change/",
        allauth.PasswordChangeView.as_view(form_class=ChangePasswordForm),
        "change_password",
    ),
    ("password/set/", allauth.PasswordSetView.as_view(form_class=SetPasswordForm), "set_password"),
]

urlpatterns = [
    # Accounts
    *(
        path(f"accounts/{route}", require_form_methods(view), name=f"account_{name}")
        for route, view, name in ALLAUTH_VIEWS
    ),
    path(
        "accounts/password/reset/", accounts.request_password_reset, name="account_reset_password"
    ),
    path("accounts/", accounts.edit_account, name="account"),
    path("accounts/email/", accounts.edit_email, name="address-change"),
    path("accounts/tokens/new/", accounts.create_api_token, name="token-new"),
    path("accounts/tokens/<int:pk>/revoke/", accounts.revoke_api_token, name="token-revoke"),
    path("accounts/oidc/<slug:slug>/sign-in/", providers.start_sign_in, name="provider-sign-in"),
    path(
        "accounts/oidc/<slug:slug>/callback/", providers.handle_callback, name="provider-callback"
    ),
    path("accounts/oidc/<slug:slug>/sign-up/", providers.complete_sign_up, name="provider-sign-up"),
    path("accounts/oidc/<slug:slug>/connect/", providers.start_connection, name="provider-connect"),
    path(
        "accounts/connections/<int:pk>/delete/",
        providers.remove_connection,
        name="provider-disconnect",
    ),
    path("sign-in/<slug:token>/", links.sign_in_by_link, name="link-sign-in"),
    path("welcome/<slug:token>/", links.register_first_administrator, name="link-first-organizer"),
    path("new-password/<slug:token>/", links.reset_password_by_link, name="link-reset-password"),
    path("accounts/reset-link/", links.issue_reset_link, name="reset-link-new"),
    # Campaigns, tracks and tasks
    path(CAMPAIGN_PATH + "settings/delete/", deletion.delete_campaign, name="campaign-delete"),
    path(TRACK_PATH + "settings/delete/", deletion.delete_track, name="track-delete"),
    path(TASK_PATH + "settings/delete/", deletion.delete_task, name="task-delete"),
    path("new-campaign/", tracks.create_campaign, name="campaign-new"),
    path(CAMPAIGN_PATH + "settings/", tracks.edit_campaign, name="campaign-settings"),
    path(CAMPAIGN_PATH + "new-track/", tracks.create_track, name="track-new"),
    path(TRACK_PATH + "settings/", tracks.edit_track, name="track-settings"),
    path(TRACK_PATH + "new-task/", tracks.create_task, name="task-new"),
    path(TASK_PATH + "settings/", tracks.edit_task, name="task-settings"),
    # Teams and roles
    path(CAMPAIGN_PATH + "people/", roles.list_people, name="people"),
    path(CAMPAIGN_PATH + "people/roles/<int:pk>/", roles.edit_role, name="role"),
    path(CAMPAIGN_PATH + "people/roles/<int:pk>/end/", roles.remove_role, name="role-end"),
    path(CAMPAIGN_PATH + "register/", teams.register_own_team, name="team-register"),
    path(CAMPAIGN_PATH + "my-team/", teams.show_own_team, name="my-team"),
    path(CAMPAIGN_PATH + "people/teams/new/", teams.create_team, name="team-new"),
    path(TEAM_PATH, teams.edit_team, name="team-settings"),
    path(
        TEAM_PATH + "approve/",
        teams.set_team_state,
        {"state": Team.State.APPROVED},
        name="team-approve",
    ),
    path(
        TEAM_PATH + "decline/",
        teams.set_team_state,
        {"state": Team.State.DECLINED},
        name="team-decline",
    ),
    path(TEAM_PATH + "delete/", teams.delete_team, name="team-delete"),
    # Invitations
    path(CAMPAIGN_PATH + "people/invite/<slug:kind>/", invitations.invite_to_role, name="invite"),
    path(TEAM_PATH + "invite/", invitations.invite_to_team, name="team-invite"),
    path(INVITATION_PATH + "renew/", invitations.renew_pending_invitation, name="invitation-renew"),
    path(
        INVITATION_PATH + "revoke/", invitations.revoke_pending_invitation, name="invitation-revoke"
    ),
    path(CAMPAIGN_PATH + "people/roster/", invitations.upload_roster, name="roster"),
    path("invitation/<slug:token>/", invitations.accept_invitation_link, name="invitation"),
    # Data-use agreement
    path(CAMPAIGN_PATH + "agreement/", agreements.show_agreement, name="agreement"),
    path(
        CAMPAIGN_PATH + "agreement/accept/", agreements.submit_acceptance, name="agreement-accept"
    ),
    path(CAMPAIGN_PATH + "people/agreement/", agreements.edit_agreement, name="agreement-edit"),
    path(CAMPAIGN_PATH + "people/acceptances/", agreements.list_acceptances, name="acceptances"),
    path(
        CAMPAIGN_PATH + "people/acceptances.csv",
        agreements.export_acceptances,
        name="acceptances-export",
    ),
    # Collections and documents
    path(CAMPAIGN_PATH + "collections/", collections.list_collections, name="collections"),
    path(CAMPAIGN_PATH + "new-collection/", collections.create_collection, name="collection-new"),
    path(COLLECTION_PATH, collections.show_collection, name="collection"),
    path(COLLECTION_PATH + "settings/", collections.edit_collection, name="collection-settings"),
    path(
        COLLECTION_PATH + "settings/delete/",
        collections.delete_collection,
        name="collection-delete",
    ),
    path(
        COLLECTION_PATH + "download/", collections.download_collection, name="collection-download"
    ),
    path(COLLECTION_PATH + "import/", documents.create_document_import, name="document-import-new"),
    path(
        COLLECTION_PATH + "import/preview/",
        documents.preview_document_import,
        name="document-preview",
    ),
    path(
        COLLECTION_PATH + "replacements/<int:pk>/",
        documents.review_replacement,
        name="document-replacement",
    ),
    path(
        COLLECTION_PATH + "imports/<int:pk>/",
        documents.show_document_import,
        name="document-import",
    ),
    path(
        COLLECTION_PATH + "imports/<int:pk>/delete/",
        documents.delete_document_import,
        name="document-import-delete",
    ),
    path(COLLECTION_PATH + "documents/", documents.list_documents, name="documents"),
    path(
        COLLECTION_PATH + "documents/<slug:field>/",
        documents.show_collection_media,
        name="collection-media",
    ),
    # Topics
    path(TRACK_PATH + "topics/delete/", topic_detail.delete_topics, name="topics-delete"),
    path(TOPIC_PATH, topic_detail.show_topic, name="topic"),
    path(TOPIC_PATH + "review/", topic_detail.submit_topic_review, name="topic-review"),
    path(TOPIC_PATH + "split/", topic_detail.change_topic_split, name="topic-move"),
    path(TOPIC_PATH + "images/", topic_detail.upload_topic_images, name="topic-images"),
    path(TOPIC_PATH + "delete/", topic_detail.delete_topic, name="topic-delete"),
    path(TOPIC_IMAGE_PATH, topic_detail.show_topic_image, name="topic-image"),
    path(TOPIC_IMAGE_PATH + "delete/", topic_detail.delete_topic_image, name="topic-image-delete"),
    path(
        TRACK_PATH + "topics/texts/delete/",
        topic_text_deletion.delete_language_texts,
        name="topic-texts-delete",
    ),
    path(TRACK_PATH + "topics/propose/", topic_texts.create_topic_proposal, name="topic-propose"),
    path(TOPIC_PATH + "text/", topic_texts.edit_topic_text, name="topic-text"),
    path(TRACK_PATH + "topics/", topic_list.list_topics, name="topics"),
    path(TRACK_PATH + "topics/upload/", topic_list.upload_topics, name="topics-upload"),
    path(TRACK_PATH + "topics/release/", topic_list.release_split_topics, name="topics-release"),
    path(TRACK_PATH + "topics/download/", topic_list.download_topics, name="topics-download"),
    # Translations
    path(
        CAMPAIGN_PATH + "translations/", translations.show_translation_progress, name="translations"
    ),
    path(TRANSLATIONS_PATH, translations.list_translations, name="track-translations"),
    path(
        TRANSLATIONS_PATH + "confirm/",
        translations.confirm_stale_translations,
        name="translations-confirm",
    ),
    path(
        TRANSLATIONS_PATH + "upload/", translations.upload_translations, name="translations-upload"
    ),
    path(
        TRANSLATIONS_PATH + "download/",
        translations.download_translations,
        name="translations-download",
    ),
    # Jobs
    path(CAMPAIGN_PATH + "jobs/", jobs.list_jobs, name="jobs"),
    path(CAMPAIGN_PATH + "jobs/<int:pk>/", jobs.show_job, name="job"),
    path(CAMPAIGN_PATH + "jobs/<int:pk>/retry/", jobs.request_job_retry, name="job-retry"),
    path(CAMPAIGN_PATH + "jobs/<int:pk>/cancel/", jobs.request_job_cancellation, name="job-cancel"),
    # Audit log
    path(CAMPAIGN_PATH + "audit-log/", audit.show_audit_log, name="audit-log"),
    path(CAMPAIGN_PATH + "audit-log/<int:pk>/", audit.show_audit_event, name="audit-event"),
    path("audit-log/", audit.show_site_audit_log, name="site-audit-log"),
]
