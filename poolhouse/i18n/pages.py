"""Which URLs are served in the user's language, and which source files hold their text.

All text is marked for gettext, but only that in `MESSAGE_SOURCES` is translated. Any other URL is
served in English, because it would otherwise mix languages.
"""

from campaign.models import RequestUser, Role
from campaign.models.permissions import get_user_permissions

LOCALIZED_PAGES = {
    "account",
    "account_change_password",
    "account_inactive",
    "account_login",
    "account_logout",
    "account_reset_password",
    "account_set_password",
    "account_signup",
    "address-change",
    "agreement",
    "agreement-accept",
    "invitation",
    "judging",
    "judging-search",
    "judging-search-add",
    "link-reset-password",
    "link-sign-in",
    "my-judging",
    "my-nuggets",
    "provider-callback",
    "provider-connect",
    "provider-disconnect",
    "provider-sign-in",
    "provider-sign-up",
    "token-new",
    "token-revoke",
    "topic-nuggets",
    "topic-nuggets-document",
}
# They are localized only for the judging screen's scripts, which name their page's language.
LOCALIZED_ENDPOINTS = {"api:my-judgment-list", "api:pooled-display"}

# A glob pattern, or a Python file and the functions, classes, variables or keyword arguments in it.
MESSAGE_SOURCES = [
    "templates/[45]*.html",
    "templates/account/*.html",
    "templates/allauth/**/*.html",
    "templates/assessments/assignments/my_*.html",
    "templates/assessments/judging/*.html",
    "templates/assessments/rendering/*.html",
    "templates/assessments/search/judging.html",
    "templates/assessments/search/results.html",
    "templates/base.html",
    "templates/campaign/accounts/account.html",
    "templates/campaign/accounts/invalid_link.html",
    "templates/campaign/accounts/no_mail.html",
    "templates/campaign/accounts/token.html",
    "templates/campaign/teams/agreement.html",
    "templates/campaign/teams/invitation.html",
    "templates/campaign/translations/progress.html",
    "templates/forms/field.html",
    "templates/forms/page.html",
    "templates/includes/language_switch.html",
    "templates/includes/pagination.html",
    "templates/includes/translation_notice.html",
    "templates/layouts/sidebar.html",
    "templates/poolhouse/home.html",
    "templates/track_types/*/judging_*.html",
    "templates/track_types/*/answer_key.html",
    "templates/track_types/*/known_answers.html",
    "assessments/judgments/save.py",
    "assessments/rendering/grade_labels.py",
    "assessments/search/searcher.py",
    "assessments/views/judging.py",
    "assessments/views/search.py",
    "campaign/accounts/identities.py",
    "campaign/accounts/sign_in_links.py:consume_link",
    "campaign/accounts/users.py:EMAIL_TAKEN_MESSAGE,build_account,change_email,issue_token",
    "campaign/common/rate_limits.py",
    "campaign/http/authentication.py",
    "campaign/http/oidc.py",
    "campaign/http/recent_sign_in.py",
    "campaign/models/accounts.py:email",
    "campaign/models/jobs.py:State",
    "campaign/models/teams.py:title",
    "campaign/models/topics.py:QuestionType",
    "campaign/teams/agreements.py:accept_agreement",
    "campaign/teams/conflicts_of_interest.py:get_joining_refusal,require_independent_assessor",
    "campaign/teams/invitations.py:_format_invitation,accept_invitation",
    "campaign/track_types.py:item_position,items_added,all_judged,unjudged_items",
    "campaign/track_types.py:all_items,last_open_item",
    "campaign/views/account_forms.py",
    "campaign/views/accounts.py",
    "campaign/views/agreements.py:submit_acceptance",
    "campaign/views/invitations.py:accept_invitation_link",
    "campaign/views/links.py:sign_in_by_link,reset_password_by_link",
    "campaign/views/providers.py",
    "campaign/views/signup.py",
    "poolhouse/i18n/library_messages.py",
    "poolhouse/middleware/errors.py",
    "poolhouse/templatetags/interface_languages.py",
    "poolhouse/templatetags/navigation.py:render_campaign_sidebar",
    "poolhouse/track_types/*/track_type.py:item_position,items_added,all_judged,unjudged_items",
    "poolhouse/track_types/*/judging_text.py",
]


def is_page_localized(view_name: str, user: RequestUser) -> bool:
    if view_name == "home":
        # The sections for other roles are not translated.
        permissions = get_user_permissions(user)
        kinds = {role.kind for role in permissions.roles}
        return not permissions.is_admin and kinds <= {Role.Kind.ASSESSOR, Role.Kind.TRANSLATOR}
    return view_name in LOCALIZED_PAGES
