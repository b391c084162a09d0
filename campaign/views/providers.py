"""Views that sign in through an OpenID Connect provider, and connect or disconnect one."""

import time
from dataclasses import asdict
from typing import Any

from allauth.account.utils import get_next_redirect_url
from allauth.decorators import rate_limit
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_POST

from campaign.accounts.identities import (
    Identity,
    connect_identity,
    create_account_with_identity,
    disconnect_identity,
)
from campaign.common.oidc_providers import OidcProvider
from campaign.http.authentication import confirm_password
from campaign.models import User
from campaign.views.account_forms import EmailChangeForm, EmailForm
from campaign.views.base import AuthenticatedHttpRequest, require_form_methods
from campaign.views.forms import build_form, handle_form, run_action_and_redirect
from campaign.views.signup import NameForm
lazy from campaign.http import oidc

PENDING_SIGN_UP_KEY = "pending_provider_sign_up"
PENDING_SIGN_UP_SECONDS = 15 * 60
MAX_DEFAULT_LENGTH = 254


class ProviderSignUpForm(NameForm, EmailForm):
    field_order = ["name", "email"]


class PasswordConfirmationForm(forms.Form):
    password = EmailChangeForm.base_fields["password"]


def get_provider_or_404(slug: str) -> OidcProvider:
    if slug not in settings.OIDC_PROVIDERS:
        raise Http404
    return settings.OIDC_PROVIDERS[slug]


def build_login_url(next_url: str | None) -> str:
    return reverse("account_login", query={"next": next_url} if next_url else None)


def redirect_with_error(request: HttpRequest, message: str, next_url: str | None) -> HttpResponse:
    messages.error(request, message)
    return redirect("account" if request.user.is_authenticated else build_login_url(next_url))


def send_to_provider(
    request: HttpRequest, provider: OidcProvider, next_url: str | None, data: dict[str, Any]
) -> HttpResponse:
    """Respond with a page that navigates to `provider`, or redirect back if it is unreachable.

    Browsers apply the CSP's `form-action` to every redirect after a POST, and a provider may
    redirect to hosts that are not known here. A `Refresh` header starts a new navigation instead.
    """
    try:
        url = oidc.begin_authorization(request, provider, next_url=next_url, data=data)
    except oidc.AuthorizationError as error:
        return redirect_with_error(request, str(error), next_url)
    context = {"provider": provider, "authorization_url": url}
    response = render(request, "account/provider_redirect.html", context)
    response["Refresh"] = f"0; url={url}"
    return response


@login_not_required
@never_cache
@require_POST
@rate_limit(action="login")
def start_sign_in(request: HttpRequest, slug: str) -> HttpResponse:
    """Begin the flow. The fields `name` and `email` are defaults for a new account."""
    provider = get_provider_or_404(slug)
    defaults = {key: request.POST.get(key, "")[:MAX_DEFAULT_LENGTH] for key in ("name", "email")}
    return send_to_provider(request, provider, get_next_redirect_url(request), defaults)


@login_not_required
@never_cache
@require_GET
def handle_callback(request: HttpRequest, slug: str) -> HttpResponse:
    provider = get_provider_or_404(slug)
    try:
        return oidc.complete_authorization(request, provider)
    except oidc.AuthorizationError as error:
        return redirect_with_error(request, str(error), error.state.get("next"))
    except oidc.IdentityNeedsAccount as result:
        identity, data, next_url = result.identity, result.state["data"], result.state.get("next")
    if "user_id" not in data:
        request.session[PENDING_SIGN_UP_KEY] = {
            "identity": asdict(identity),
            "initial": {
                "name": identity.name or data["name"],
                "email": data["email"] or identity.email,
            },
            "next": next_url,
            "expires_at": time.time() + PENDING_SIGN_UP_SECONDS,
        }
        return redirect("provider-sign-up", slug)
    user = request.user
    if not isinstance(user, User) or user.pk != data["user_id"]:
        return redirect(build_login_url(reverse("account")))
    success_message = _("You can now sign in with %(provider)s.") % {"provider": provider.name}
    return run_action_and_redirect(
        request, lambda: connect_identity(user, identity), next_url or "account", success_message
    )


@login_not_required
@never_cache
@require_form_methods
@rate_limit(action="signup")
def complete_sign_up(request: HttpRequest, slug: str) -> HttpResponse:
    """Create the account of an identity that has signed in for the first time."""
    provider = get_provider_or_404(slug)
    pending = request.session.get(PENDING_SIGN_UP_KEY)
    if not pending or pending["identity"]["issuer"] != provider.issuer:
        return redirect("account_login")
    if pending["expires_at"] < time.time():
        message = _("That sign-in with %(provider)s has expired. Start it again.")
        return redirect_with_error(request, message % {"provider": provider.name}, pending["next"])
    form = build_form(request, ProviderSignUpForm, initial=pending["initial"])
    form.fields["email"].help_text = _("The site's mail goes to it.")

    def save(form: ProviderSignUpForm) -> HttpResponse:
        user = create_account_with_identity(Identity(**pending["identity"]), **form.cleaned_data)
        del request.session[PENDING_SIGN_UP_KEY]
        login(request, user)
        return redirect(pending["next"] or "home")

    email = form["email"].value() or ""
    next_query = {"next": pending["next"]} if pending["next"] else None
    return handle_form(
        request,
        form,
        save,
        None,
        template="account/provider_signup.html",
        title=_("Create an account"),
        submit=_("Create account"),
        provider=provider,
        is_email_taken=User.objects.filter(email=email.strip().lower()).exists(),
        connect_url=build_login_url(reverse("provider-connect", args=[slug], query=next_query)),
    )


@never_cache
@require_form_methods
def start_connection(request: AuthenticatedHttpRequest, slug: str) -> HttpResponse:
    provider = get_provider_or_404(slug)

    def save(form: PasswordConfirmationForm) -> HttpResponse:
        confirm_password(request, request.user, form.cleaned_data.get("password", ""))
        data = {"user_id": request.user.pk}
        return send_to_provider(request, provider, get_next_redirect_url(request), data)

    form = build_form(request, PasswordConfirmationForm)
    if not request.user.has_usable_password():
        del form.fields["password"]
    message_params = {"provider": provider.name, "email": request.user.email}
    return handle_form(
        request,
        form,
        save,
        None,
        template="campaign/accounts/narrow_form.html",
        title=_("Connect %(provider)s") % message_params,
        intro=_("Whoever you sign in as at %(provider)s can then sign in here as %(email)s.")
        % message_params,
        submit=_("Continue to %(provider)s") % message_params,
    )


@require_POST
def remove_connection(request: AuthenticatedHttpRequest, pk: int) -> HttpResponse:
    return run_action_and_redirect(
        request,
        lambda: disconnect_identity(request.user, pk),
        "account",
        _("The provider is disconnected."),
    )
