"""The form of a change that may raise `ConfirmationRequired`."""

from django import forms
from django.utils.translation import gettext_lazy as _

from campaign.common.confirmation import CONFIRMATION_FIELD


class ConfirmableForm(forms.Form):
    """Render it with forms/confirmable.html, which shows `confirm` only beside the consequences."""

    confirm = forms.BooleanField(label=_("Make this change"), required=False)

    @property
    def consequences(self) -> list[str]:
        """The errors of `confirm`, without the last, which is the request to confirm."""
        return list(map(str, self.errors.get(CONFIRMATION_FIELD, [])))[:-1]
