"""The name field that is added to django-allauth's sign-up form."""

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from campaign.audit.log import record_event
from campaign.models import User


class NameForm(forms.Form):
    name = forms.CharField(
        label=_("Name"), max_length=200, widget=forms.TextInput({"autocomplete": "name"})
    )

    field_order = ["name"]

    def signup(self, request: HttpRequest, user: User) -> None:
        user.name = self.cleaned_data["name"]
        user.save(update_fields=["name"])
        record_event(None, user, "account.created", user, email=user.email)
