"""The exception handler that converts domain errors to 400, 404 and 429 responses."""

from typing import Any

from django.core import exceptions
from django.http import Http404
from rest_framework import serializers, status
from rest_framework.exceptions import NotFound
from rest_framework.response import Response
from rest_framework.views import exception_handler

from campaign.api.topic_changes import ChangeSetSerializer
from campaign.common.errors import NotFoundError
from campaign.common.rate_limits import RateLimitExceeded
from campaign.topics.changes import ConfirmationRequired
from cranfield.diagnostics import InputError


def handle_api_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, RateLimitExceeded):
        headers = {"Retry-After": str(error.retry_after_seconds)}
        return Response(
            {"detail": error.message}, status.HTTP_429_TOO_MANY_REQUESTS, headers=headers
        )
    if isinstance(error, InputError):
        body = {"non_field_errors": error.report.lines(), "report": error.report.to_dict()}
        return Response(body, status.HTTP_400_BAD_REQUEST)
    if isinstance(error, ConfirmationRequired):
        body = {
            "non_field_errors": error.messages,
            "change_set": ChangeSetSerializer(error.change_set).data,
            "warnings": error.report.lines(),
        }
        return Response(body, status.HTTP_400_BAD_REQUEST)
    if isinstance(error, exceptions.ValidationError):
        field_errors = serializers.as_serializer_error(error)
        if non_field_errors := field_errors.pop(exceptions.NON_FIELD_ERRORS, None):
            field_errors["non_field_errors"] = non_field_errors
        error = serializers.ValidationError(field_errors)
    if isinstance(error, Http404 | NotFoundError):
        # Django's message names the model, which would distinguish hidden from missing objects.
        error = NotFound()
    return exception_handler(error, context)
