"""Views that create and consume one-time links."""

from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from campaign.accounts.identities import list_connections
from campaign.accounts.sign_in_links import (
    LINK_LIFETIME,
    Purpose,
    consume_link,
    create_reset_link,
    find_valid_link,
)
from campaign.accounts.users import create_first_administrator, reset_password
from campaign.http.authentication import authenticate_or_build_account
from campaign.http.links import build_display_url
from campaign.models import Campaign
from campaign.views.account_forms import AccountForm, EmailForm, PasswordForm
from campaign.views.base import (
    AuthenticatedHttpRequest,
    PageScope,
    render_page,
    require_form_methods,
)
from campaign.views.forms import build_form, handle_form


def render_invalid_link(request: HttpRequest, remedy: str) -> HttpResponse:
    return render(request, "campaign/accounts/invalid_link.html", {"remedy": remedy}, status=404)


def is_site_url_loopback(request: HttpRequest) -> bool:
    """Return whether generated links have a loopback host, unreachable from other computers."""
    return urlsplit(build_display_url("/", request)).hostname in ("localhost", "127.0.0.1", "::1")


def render_one_time_link(
    request: HttpRequest, scope: PageScope, path: str, **context: Any
) -> HttpResponse:
    """Render the link to `path`, which cannot be displayed again.

    `context` must have `title`, `days` and `back_url`, and may have `role` and `is_mailed`.
    """
    context |= {
        "link": build_display_url(path, request),
        "is_loopback_url": is_site_url_loopback(request),
    }
    return render_page(request, "campaign/accounts/link.html", scope, **context)


@login_not_required
@never_cache
@require_GET
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    link = find_valid_link(Purpose.SIGN_IN, token)
    if link is None:
        return render_invalid_link(
            request, _("“poolhouse manage sign_in_link EMAIL” prints a new one.")
        )
    consume_link(link)
    login(request, link.user)
    return redirect("home")


@login_not_required
@never_cache
@require_form_methods
def register_first_administrator(request: HttpRequest, token: str) -> HttpResponse:
    link = find_valid_link(Purpose.FIRST_ORGANIZER, token)
    if link is None:
        return render_invalid_link(
            request, _("Until the site has an organizer, each start prints a link.")
        )

    def save(form: AccountForm) -> str:
        login(
            request,
            create_first_administrator(
                link, authenticate_or_build_account(request, **form.cleaned_data)
            ),
        )
        return "home"

    return handle_form(
        request,
        build_form(request, AccountForm),
        save,
        None,
        template="campaign/accounts/narrow_form.html",
        title=_("Welcome to Poolhouse"),
        intro=_("The first account administers the site: it creates campaigns and invites others."),
        submit=_("Create account"),
    )


@login_not_required
@never_cache
@require_form_methods
def reset_password_by_link(request: HttpRequest, token: str) -> HttpResponse:
    link = find_valid_link(Purpose.RESET_PASSWORD, token)
    if link is None or link.user is None:
        return render_invalid_link(request, _("Ask for a new one."))

    def save(form: PasswordForm) -> str:
        login(request, reset_password(link, form.cleaned_data["password"]))
        return "home"

    intro = _("For %s. Its other sessions end, and its API tokens are revoked.") % link.user.email
    if connections := list_connections(link.user):
        notice = _(
            "These sign-in providers are disconnected until you connect them again: %(providers)s."
        )
        provider_names = ", ".join(connection.provider_name for connection in connections)
        intro += " " + notice % {"providers": provider_names}
    return handle_form(
        request,
        build_form(request, PasswordForm),
        save,
        None,
        template="campaign/accounts/narrow_form.html",
        title=_("Choose a new password"),
        intro=intro,
        submit=_("Save and sign in"),
        success_message=_("Your new password is saved."),
    )


@never_cache
@require_form_methods
def issue_reset_link(request: AuthenticatedHttpRequest) -> HttpResponse:
    if not (request.user.is_admin or Campaign.objects.organized_by(request.user).exists()):
        raise Http404

    def save(form: EmailForm) -> HttpResponse:
        email = form.cleaned_data["email"]
        return render_one_time_link(
            request,
            None,
            create_reset_link(email, actor=request.user),
            title=_("Password reset link for %s") % email,
            days=LINK_LIFETIME.days,
            back_url=reverse("home"),
        )

    return handle_form(
        request,
        build_form(request, EmailForm),
        save,
        None,
        template="campaign/accounts/narrow_form.html",
        title=_("Make a password reset link"),
        intro=_("For someone who has forgotten their password. You pass the link on to them."),
        submit=_("Make link"),
    )
