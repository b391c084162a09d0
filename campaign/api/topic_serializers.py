"""Request and response serializers of the topic endpoints."""

from typing import Any

from rest_framework import serializers

from campaign.api.topic_changes import ChangeSetSerializer, ImportOptionsSerializer
from campaign.models import Split, Topic, TopicComment, TopicImage, TopicText
from campaign.topics.downloads import FORMAT_CHOICES
from campaign.topics.text_deletion import TextDeletion
from campaign.topics.turn_answers import get_visible_extra


def build_optional_text_field() -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True)


def build_split_field() -> serializers.ChoiceField:
    return serializers.ChoiceField(Split.choices, default=Split.TEST)


class TopicTextSerializer(serializers.ModelSerializer):
    class Meta:
        model = TopicText
        fields = ["language", "title", "description", "narrative", "extra", "state", "version"]
        fields += ["original_version"]


class VisibleTopicTextSerializer(TopicTextSerializer):
    """A text without the `extra` fields that the request's user may not read."""

    def to_representation(self, text: TopicText) -> dict[str, Any]:
        extra = get_visible_extra(text, self.context["request"].user)
        return super().to_representation(text) | {"extra": extra}


class TopicImageSerializer(serializers.ModelSerializer):
    class Meta:
        model = TopicImage
        fields = ["id", "content_type"]


class TopicSerializer(serializers.ModelSerializer):
    texts = VisibleTopicTextSerializer(many=True, read_only=True)
    images = TopicImageSerializer(many=True, read_only=True)
    question_type = serializers.SerializerMethodField()

    class Meta:
        model = Topic
        fields = ["id", "identifier", "split", "state", "original_language", "revision", "texts"]
        fields += ["images", "question_type"]

    def get_question_type(self, topic: Topic) -> str | None:
        """Return F, D or T in a question answering track, and otherwise None."""
        return topic.track.type.get_topic_attributes(topic).get("type")


class TopicCommentSerializer(serializers.ModelSerializer):
    author: Any = serializers.StringRelatedField()
    comment = serializers.CharField(source="text")

    class Meta:
        model = TopicComment
        fields = ["id", "author", "comment", "decision", "created_at"]


class Wording(serializers.Serializer):
    title = build_optional_text_field()
    description = build_optional_text_field()
    narrative = build_optional_text_field()
    extra = serializers.DictField(
        child=serializers.CharField(), required=False, help_text="Further fields, each a text."
    )


class TopicProposalSerializer(Wording):
    language = serializers.CharField(max_length=60)
    identifier = serializers.CharField(
        required=False, help_text="For managers. By default, the track's next number."
    )
    split = serializers.ChoiceField(Split.choices, required=False, help_text="For managers.")


class TopicTextChangeSerializer(Wording):
    version = serializers.IntegerField(help_text="The version that you edited; 0 for a new text.")
    original_version = serializers.IntegerField(
        required=False, help_text="For a translation: the version of the original you translated."
    )
    state = serializers.ChoiceField(["draft", "final"], default="final")


class TopicSplitSerializer(serializers.Serializer):
    split = serializers.ChoiceField(Split.choices)


class TopicMoveSerializer(TopicSplitSerializer):
    confirm = serializers.IntegerField(
        default=0, help_text="The topic's judgment count, as the 400 response states it."
    )


class TopicTextsSelectionSerializer(serializers.Serializer):
    language = serializers.CharField(max_length=60)
    upload = serializers.IntegerField(required=False, help_text="Only the texts that it added.")
    confirm = serializers.CharField(default="", help_text="The `confirm` of the 400 response.")


class TopicTextsDeletionSerializer(serializers.Serializer):
    language = serializers.CharField()
    topics = serializers.ListField(
        child=serializers.CharField(), help_text="Topics that lose the text."
    )
    new_originals = serializers.SerializerMethodField()
    kept_topics = serializers.ListField(
        child=serializers.CharField(),
        help_text="Topics that keep the text, as it is their only one.",
    )
    tasks = serializers.ListField(
        child=serializers.CharField(), help_text="Tasks that use the language."
    )
    confirm = serializers.CharField(source="token")

    def get_new_originals(self, deletion: TextDeletion) -> dict[str, str]:
        """Return the new original language of each topic whose original text is deleted."""
        return {topic: text.language for topic, text in deletion.new_originals.items()}


class TopicReviewSerializer(serializers.Serializer):
    comment = build_optional_text_field()
    decision = serializers.ChoiceField(Topic.State.choices, required=False)


class TopicImagesSerializer(serializers.Serializer):
    images = serializers.ListField(child=serializers.FileField(), allow_empty=False)


class TopicFileSerializer(ImportOptionsSerializer):
    file = serializers.FileField()
    language = serializers.CharField(
        required=False, help_text="Required unless the file specifies it."
    )
    split = build_split_field()
    strip_zeros = serializers.BooleanField(default=False, help_text="Read the id 051 as 51.")
    encoding = serializers.CharField(required=False, max_length=40)
    remove_missing_fields = serializers.BooleanField(
        default=False, help_text="Clear the fields of the file's texts that the file lacks."
    )


class TopicsImportedSerializer(serializers.Serializer):
    change_set = ChangeSetSerializer()
    upload = serializers.IntegerField(
        source="upload_id", allow_null=True, help_text="Selects the added texts for deletion."
    )
    new_topics = serializers.IntegerField()
    new_texts = serializers.IntegerField()
    changed_texts = serializers.IntegerField()
    confirmed_texts = serializers.IntegerField(help_text="Stale translations that became final.")
    warnings = serializers.ListField(child=serializers.CharField(), source="lines")


class TopicDownloadSerializer(serializers.Serializer):
    language = serializers.CharField(max_length=60)
    split = build_split_field()
    format = serializers.ChoiceField(FORMAT_CHOICES, default="trec")
    task = serializers.SlugField(required=False, help_text="Only this task's topics.")
