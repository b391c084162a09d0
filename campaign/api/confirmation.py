"""The parameter of a change that may raise `ConfirmationRequired`."""

from rest_framework import serializers


class ConfirmationSerializer(serializers.Serializer):
    confirm = serializers.BooleanField(
        default=False,
        help_text="Without it, a change to existing data is refused with its consequences.",
    )
