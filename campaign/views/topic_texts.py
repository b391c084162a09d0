"""Views that propose a topic and edit its original text and translations."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from campaign.common.validators import parse_language_code
from campaign.models import Split, Topic
from campaign.topics.access import get_tracks_open_to_proposals, get_writable_topics, may_write_text
from campaign.topics.revisions import TEXT_FIELDS
from campaign.topics.status import get_translation_status
from campaign.topics.translations import diff_original, find_next_unfinished_topic
from campaign.topics.turn_answers import get_visible_extra
from campaign.topics.workflow import EditConflict, propose_topic, save_topic_text
from campaign.views.base import AuthenticatedHttpRequest, require_form_methods
from campaign.views.forms import build_form, handle_form
from campaign.views.topic_detail import get_topic_or_404
from campaign.views.translations import build_translations_url
from cranfield.formats.topics.subtopics import format_subtopics, replace_subtopics
from cranfield.languages import is_right_to_left


def build_textarea_field(label: Any, rows: int, **kwargs: Any) -> forms.CharField:
    # Titles use a textarea too: a single-line input would drop an imported title's line breaks.
    widget = forms.Textarea({"rows": rows, "dir": "auto"})
    return forms.CharField(label=label, widget=widget, **{"required": False, **kwargs})


class TopicProposalForm(forms.Form):
    language = forms.CharField(
        label=_("Language"), max_length=60, help_text=_("A code or a name, such as de or German.")
    )
    title = build_textarea_field(
        _("Title"), 1, required=True, help_text=_("What someone would type.")
    )
    description = build_textarea_field(_("Description"), 2, help_text=_("The need, in a sentence."))
    narrative = build_textarea_field(
        _("Narrative"), 5, help_text=_("What is relevant, and what is not.")
    )
    identifier = forms.CharField(
        label=_("Id"),
        required=False,
        help_text=_("It cannot change later. Left empty, it is the track's next number."),
    )
    split = forms.ChoiceField(label=_("Split"), choices=Split.choices)


class TopicTextForm(forms.Form):
    title = build_textarea_field(_("Title"), 2)
    description = build_textarea_field(_("Description"), 4)
    narrative = build_textarea_field(_("Narrative"), 9)
    subtopics = build_textarea_field(
        _("Subtopics"),
        6,
        help_text=_(
            "One on each line. Keep the numbers: assessors' marks refer to them. Teams get the "
            "subtopics with the topic."
        ),
    )
    version = forms.IntegerField(widget=forms.HiddenInput)
    original_version = forms.IntegerField(widget=forms.HiddenInput)
    is_draft = forms.BooleanField(required=False)


@require_form_methods
def create_topic_proposal(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str
) -> HttpResponse:
    track = get_object_or_404(
        get_tracks_open_to_proposals(request.user).filter_by_slugs(campaign_slug, track_slug)
    )
    form = build_form(request, TopicProposalForm)
    if not track.is_managed_by(request.user):
        del form.fields["identifier"], form.fields["split"]

    def save(form: TopicProposalForm) -> Topic:
        options = dict(form.cleaned_data)
        text_fields = {name: options.pop(name) for name in TEXT_FIELDS}
        return propose_topic(track, text_fields, **options, actor=request.user)

    return handle_form(
        request,
        form,
        save,
        track,
        title=_("Propose a topic"),
        intro=_("Teams see it only once it has been accepted and the topics are released."),
        submit=_("Propose"),
        success_message=gettext("The topic is proposed."),
    )


@require_form_methods
def edit_topic_text(request: AuthenticatedHttpRequest, **kwargs: Any) -> HttpResponse:
    """Edit the text in the `language` query parameter, by default the original language."""
    topic = get_topic_or_404(get_writable_topics(request.user), **kwargs)
    is_editor = Topic.objects.editable_by(request.user).contains(topic)
    try:
        language = parse_language_code(request.GET.get("language") or topic.original_language)
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect(topic if is_editor else "home")
    if not may_write_text(request.user, topic, language):
        raise Http404
    is_translation = language != topic.original_language
    returns_to_list = is_translation and (
        request.GET.get("back") == "translations" or not is_editor
    )
    back_url = (
        build_translations_url(topic.track, language)
        if returns_to_list
        else topic.get_absolute_url()
    )
    text, original = topic.get_text(language), topic.original
    versions = {
        "version": text.version if text else 0,
        "original_version": original.version if original else 0,
    }
    text_fields = {name: getattr(text, name, "") for name in TEXT_FIELDS}
    extra = text.extra if text else {}
    initial = text_fields | versions | {"subtopics": format_subtopics(extra)}
    form = build_form(request, TopicTextForm, initial=initial)
    original_subtopics = format_subtopics(original.extra) if original else ""
    scores_subtopics = topic.track.type.scores_subtopics(topic.track)
    has_subtopics = scores_subtopics and (bool(original_subtopics) or not is_translation)
    for name in TEXT_FIELDS:
        direction = "rtl" if is_right_to_left(language) else "auto"
        form.fields[name].widget.attrs |= {"lang": language, "dir": direction}
    # When working through a list, skip the fields that are empty in both texts.
    field_names = [
        name
        for name in TEXT_FIELDS
        if not returns_to_list
        or text_fields[name]
        or getattr(original, name, "")
        or form[name].value()
    ] or list(TEXT_FIELDS)
    form.fields[field_names[0]].widget.attrs["autofocus"] = returns_to_list
    original_diff = diff_original(topic, language)
    has_conflict = form.is_bound and form.data.get("version") != str(versions["version"])

    def save(form: TopicTextForm) -> str:
        data = form.cleaned_data
        field_values = {name: data[name] for name in TEXT_FIELDS}
        # A form that was opened before the track scored subtopics has no such field.
        if has_subtopics and "subtopics" in request.POST:
            try:
                field_values["extra"] = replace_subtopics(extra, data["subtopics"])
            except ValueError as error:
                raise ValidationError({"subtopics": str(error)}) from error
        try:
            save_topic_text(
                topic,
                language,
                field_values,
                **{name: data[name] for name in versions},
                is_final=not data["is_draft"],
                actor=request.user,
            )
        except EditConflict:
            # The response shows the current versions, so the next submission may overwrite them.
            form.data = {**request.POST.dict(), **versions}
            raise
        if returns_to_list and (next_topic := find_next_unfinished_topic(topic, language)):
            query = {"language": language, "back": "translations"}
            return reverse("topic-text", args=next_topic.url_args, query=query)
        return back_url

    return handle_form(
        request,
        form,
        save,
        topic.track,
        template="campaign/topics/topic_text.html",
        success_message=gettext("The text of topic %s is saved.") % topic
        if returns_to_list
        else gettext("The text is saved."),
        topic=topic,
        language=language,
        status=get_translation_status(topic, language),
        is_translation=is_translation,
        back_url=back_url,
        returns_to_list=returns_to_list,
        field_rows=[
            (getattr(original, name, ""), original_diff.get(name), form[name])
            for name in field_names
        ]
        + [(original_subtopics, None, form["subtopics"])] * has_subtopics,
        original_extra=get_visible_extra(original, request.user)
        if original and is_translation
        else {},
        conflicting_text=text if has_conflict else None,
    )
