"""Views for the user's own account, API tokens and password reset requests."""

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from campaign.accounts.identities import list_connections, list_unconnected_providers
from campaign.accounts.users import change_email, issue_token, rename_user, revoke_token
from campaign.http.authentication import confirm_password, send_reset_link
from campaign.models import ApiToken, Campaign
from campaign.views.account_forms import EmailChangeForm, EmailForm
from campaign.views.base import AuthenticatedHttpRequest, render_page, require_form_methods
from campaign.views.forms import build_form, handle_form, run_action_and_redirect
from campaign.views.signup import NameForm


class TokenForm(forms.Form):
    name = forms.CharField(
        label=gettext_lazy("Name"),
        max_length=100,
        help_text=gettext_lazy("Where you will use it: laptop, CI."),
    )


@require_form_methods
def edit_account(request: AuthenticatedHttpRequest) -> HttpResponse:
    def save(form: NameForm) -> str:
        rename_user(request.user, form.cleaned_data["name"])
        return "account"

    connections = list_connections(request.user)
    return handle_form(
        request,
        build_form(request, NameForm, initial={"name": request.user.name}),
        save,
        None,
        template="campaign/accounts/account.html",
        success_message=_("Your name is saved."),
        tokens=ApiToken.objects.held_by(request.user),
        connections=connections,
        unconnected_providers=list_unconnected_providers(connections),
        is_organizer=Campaign.objects.organized_by(request.user).exists(),
    )


@require_form_methods
def edit_email(request: AuthenticatedHttpRequest) -> HttpResponse:
    def save(form: EmailChangeForm) -> str:
        confirm_password(request, request.user, form.cleaned_data.get("password", ""))
        change_email(request.user, form.cleaned_data["email"])
        return "account"

    form = build_form(request, EmailChangeForm, initial={"email": request.user.email})
    if not request.user.has_usable_password():
        del form.fields["password"]
    return handle_form(
        request,
        form,
        save,
        None,
        template="campaign/accounts/narrow_form.html",
        title=_("Change your e-mail address"),
        intro=_("You sign in with it, and the site's mail goes to it."),
        submit=_("Change address"),
        success_message=_("Your address is changed."),
    )


@never_cache
@require_form_methods
def create_api_token(request: AuthenticatedHttpRequest) -> HttpResponse:
    def save(form: TokenForm) -> HttpResponse:
        token, secret = issue_token(request.user, form.cleaned_data["name"])
        return render_page(
            request, "campaign/accounts/token.html", None, token=token, secret=secret
        )

    return handle_form(
        request,
        build_form(request, TokenForm),
        save,
        None,
        template="campaign/accounts/narrow_form.html",
        title=_("New API token"),
        intro=_("A token lets a program do all that you can, until you revoke it."),
        submit=_("Create token"),
    )


@require_POST
def revoke_api_token(request: AuthenticatedHttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(ApiToken.objects.held_by(request.user), pk=pk)
    success_message = _("The token “%s” is revoked.") % token
    return run_action_and_redirect(
        request, lambda: revoke_token(token, actor=request.user), "account", success_message
    )


@login_not_required
@require_form_methods
def request_password_reset(request: HttpRequest) -> HttpResponse:
    if not settings.SENDS_MAIL:
        return render_page(request, "campaign/accounts/no_mail.html", None)

    def save(form: EmailForm) -> str:
        send_reset_link(request, form.cleaned_data["email"])
        return "account_login"

    return handle_form(
        request,
        build_form(request, EmailForm),
        save,
        None,
        template="campaign/accounts/narrow_form.html",
        title=_("Reset your password"),
        submit=_("Mail me a link"),
        success_message=_("If that address has an account, a link is on its way to it."),
    )
