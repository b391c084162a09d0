"""A question answering track's known answers: listing, importing, editing and downloading them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from assessments.pools.build import build_split_url
from assessments.views.base import build_split_context, get_track_and_split_or_404
from campaign.http.responses import build_download_response
from campaign.models import AnswerKey, Topic, Track
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
    require_form_methods,
)
from campaign.views.fields import LineListField
from campaign.views.forms import build_form, handle_form
from campaign.views.settings_form import EditForm
from campaign.views.topic_changes import ChangeSetImportForm, report_missing_topics
from campaign.views.uploads import build_encoding_field
from cranfield.languages import get_language_name
from poolhouse.track_types.qa import KIND
from poolhouse.track_types.qa.answer_keys import (
    ANSWER_KEY_FIELDS,
    build_answer_keys_csv,
    import_answer_keys,
    save_question,
)
lazy from poolhouse.track_types.qa.nil_judgments import compute_current_nil_judgments


class AnswerKeyImportForm(ChangeSetImportForm):
    file = forms.FileField(
        label=_("File"),
        help_text=_(
            "A table with the columns question, language and answer, where NIL says that there is "
            "none. Or TREC's answer patterns: an id and a regular expression on each line."
        ),
    )
    language = forms.CharField(
        label=_("Target language"),
        required=False,
        max_length=60,
        help_text=_("Leave it empty if the file says it."),
    )
    encoding = build_encoding_field()


class QuestionForm(EditForm):
    question_type = forms.ChoiceField(label=_("Type"), choices=Topic.QuestionType.choices)

    def __init__(self, topic: Topic, **kwargs: Any) -> None:
        super().__init__(initial={"question_type": topic.question_type}, **kwargs)
        keys = {key.language: key for key in topic.keys.all()}
        self.languages = list(dict.fromkeys([*topic.track.document_languages, *keys]))
        for code in self.languages:
            name = get_language_name(code)
            fields = [
                LineListField(label=_("Known answers in %s") % name, required=False),
                LineListField(label=_("Patterns in %s") % name, required=False),
                forms.BooleanField(label=_("It has no answer in %s") % name, required=False),
            ]
            for field_name, field in zip(ANSWER_KEY_FIELDS, fields, strict=True):
                self.fields[f"{field_name}_{code}"] = field
                self.initial[f"{field_name}_{code}"] = getattr(keys.get(code), field_name, None)

    def get_answer_keys(self) -> dict[str, dict]:
        data = self.cleaned_data
        return {
            code: {field_name: data[f"{field_name}_{code}"] for field_name in ANSWER_KEY_FIELDS}
            for code in self.languages
        }


def get_qa_track_and_split_or_404(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> tuple[Track, str]:
    track, split = get_track_and_split_or_404(request, campaign_slug, track_slug)
    if track.kind != KIND:
        raise Http404
    return track, split


@require_safe
def list_answer_keys(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, split = get_qa_track_and_split_or_404(request, campaign_slug, track_slug)
    questions = track.topics.accepted().filter(split=split)
    key_languages = AnswerKey.objects.filter(topic__in=questions).values_list("language", flat=True)
    languages = sorted({*track.document_languages, *key_languages.order_by().distinct()})
    page = paginate_rows(
        request, questions.select_related("track__campaign").prefetch_related("texts", "keys"), 50
    )
    return render_page(
        request,
        "track_types/qa/answer_keys.html",
        track,
        **build_split_context(track, split),
        paged=page,
        languages=languages,
        nil_judgments=(nil_judgments := compute_current_nil_judgments(track, split)),
        no_answer=nil_judgments.no_answer,
        rows=[(question, {key.language: key for key in question.keys.all()}) for question in page],
    )


@require_form_methods
def upload_answer_keys(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track, _split = get_qa_track_and_split_or_404(request, campaign_slug, track_slug)

    def import_file(form: AnswerKeyImportForm) -> str:
        changed_count, report = form.run_import(import_answer_keys, track, actor=request.user)
        messages.success(
            request, _("New or changed, by question and language: %d.") % changed_count
        )
        report_missing_topics(request, report.change_set)
        for line in report.lines():
            messages.warning(request, line)
        return reverse("answers", args=track.url_args)

    return handle_form(
        request,
        build_form(request, AnswerKeyImportForm),
        import_file,
        track,
        template="campaign/topics/import_topics.html",
        title=_("Import known answers"),
        submit=_("Import"),
    )


@require_form_methods
def edit_answer_key(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, pk: int
) -> HttpResponse:
    track, _split = get_qa_track_and_split_or_404(request, campaign_slug, track_slug)
    topic = get_object_or_404(track.topics, pk=pk)

    def save_form(form: QuestionForm) -> str:
        save_question(
            topic, form.cleaned_data["question_type"], form.get_answer_keys(), actor=request.user
        )
        return build_split_url("answers", track, topic.split)

    return handle_form(
        request,
        build_form(request, QuestionForm, topic=topic),
        save_form,
        track,
        title=_("Question %s") % topic,
        intro=topic.original and topic.original.title,
        submit=_("Save"),
        success_message=str(_("The question is saved.")),
    )


@require_safe
def download_answer_keys(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    return build_download_response(
        *build_answer_keys_csv(get_qa_track_and_split_or_404(request, campaign_slug, track_slug)[0])
    )
