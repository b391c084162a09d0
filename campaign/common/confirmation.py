"""Refusing a change until the user has seen and confirmed its consequences."""

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

CONFIRMATION_FIELD = "confirm"


class ConfirmationRequired(ValidationError):
    """Lists the consequences as errors of the field `confirm`."""

    def __init__(self, changes: list[str]) -> None:
        super().__init__({CONFIRMATION_FIELD: [*changes, _("Confirm to make this change.")]})
        self.changes = changes


def require_confirmation(changes: list[str]) -> None:
    if changes:
        raise ConfirmationRequired(changes)
