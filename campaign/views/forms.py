"""Form handling shared by views, including the conversion of domain errors to form errors."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from campaign.common.rate_limits import RateLimitExceeded
from campaign.views.base import PageScope, render_page
from cranfield.diagnostics import InputError

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class FormRenderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


def build_form[Form: forms.BaseForm](
    request: HttpRequest, form_class: type[Form], **kwargs: Any
) -> Form:
    """Instantiate `form_class` with `kwargs`, bound to the request's data if it is a POST."""
    if request.method == "POST":
        kwargs |= {"data": request.POST, "files": request.FILES}
    return form_class(label_suffix="", **kwargs)


def handle_form[Form: forms.BaseForm](
    request: HttpRequest,
    form: Form,
    save: Callable[[Form], Any],
    scope: PageScope,
    /,
    *,
    template: str = "forms/page.html",
    success_message: StrOrPromise = "",
    **context: Any,
) -> HttpResponse:
    """Render `form` in the layout for `scope`, or call `save(form)` if it is valid.

    `save` returns a response, or a URL, view name or model instance to redirect to. If it raises
    ValidationError, InputError or RateLimitExceeded, the form is rendered with that error. The
    default `template` takes `title`, `submit`, and optionally `intro` and `danger`.
    """
    for form_field in form.fields.values():
        if form_field.widget.needs_multipart_form:
            # Keep the selected file when htmx replaces the form to show errors.
            form_field.widget.attrs["hx-preserve"] = "true"
    if form.is_valid():
        try:
            destination = save(form)
        except RateLimitExceeded as error:
            form.add_error(None, error)
            response = render_page(request, template, scope, form=form, **context)
            response.status_code, response["Retry-After"] = 429, error.retry_after_seconds
            return response
        except ValidationError as error:
            errors_by_field = (
                error.message_dict if hasattr(error, "error_dict") else {"": error.messages}
            )
            for field_name, error_messages in errors_by_field.items():
                form.add_error(
                    field_name if field_name in form.fields else None,
                    ValidationError(error_messages),
                )
        except InputError as error:
            context["report"] = error.report
        else:
            if success_message:
                messages.success(request, str(success_message))
            return destination if isinstance(destination, HttpResponse) else redirect(destination)
    return render_page(request, template, scope, form=form, **context)


def run_action_and_redirect(
    request: HttpRequest, action: Callable[[], object], redirect_to: Any, success_message: str
) -> HttpResponse:
    """Call `action`, add `success_message` or its ValidationError as a message, and redirect."""
    try:
        action()
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    else:
        messages.success(request, success_message)
    return redirect(redirect_to)
