"""Sign-in, sign-up and password forms, with the same labels on django-allauth's forms."""

from typing import Any

from allauth.account import forms as allauth
from allauth.core import context
from django import forms
from django.utils.translation import gettext_lazy as _

from campaign.http.recent_sign_in import require_recent_sign_in
from campaign.views.signup import NameForm

EMAIL_LABEL = _("E-mail address")
PASSWORD_HELP_TEXT = _("At least 8 characters, and neither a common password nor your address.")


class AccountLabelsMixin(forms.Form):
    LABELS = {"login": EMAIL_LABEL, "email": EMAIL_LABEL, "password2": _("The same again")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.widget.attrs.pop("placeholder", None)
            field.label = self.LABELS.get(name, field.label)
            if name == "password1":
                field.help_text = PASSWORD_HELP_TEXT


class SignInForm(AccountLabelsMixin, allauth.LoginForm):
    pass


class SignUpForm(AccountLabelsMixin, allauth.SignupForm):
    pass


class ChangePasswordForm(AccountLabelsMixin, allauth.ChangePasswordForm):
    LABELS = AccountLabelsMixin.LABELS | {
        "oldpassword": _("Current password"),
        "password1": _("New password"),
    }


class SetPasswordForm(AccountLabelsMixin, allauth.SetPasswordForm):
    def clean(self) -> dict[str, Any] | None:
        require_recent_sign_in(context.request, self.user)
        return super().clean()


class EmailForm(forms.Form):
    email = forms.EmailField(label=EMAIL_LABEL, max_length=254)


class EmailChangeForm(EmailForm):
    password = forms.CharField(
        label=_("Your password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )


class PasswordForm(forms.Form):
    password = forms.CharField(
        label=_("Password"),
        strip=False,
        help_text=PASSWORD_HELP_TEXT,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class AccountForm(NameForm, EmailForm, PasswordForm):
    """Credentials that authenticate an existing account or create a new one."""

    field_order = ["name", "email", "password"]
