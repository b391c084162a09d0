"""The options and the change set that imports of topics and of answer keys share."""

from rest_framework import serializers


class ImportOptionsSerializer(serializers.Serializer):
    confirm = serializers.CharField(
        default="", allow_blank=True, help_text="The `confirm` of the change set to apply."
    )
    dry_run = serializers.BooleanField(
        default=False, help_text="Return the change set and store nothing."
    )


class TopicChangeSerializer(serializers.Serializer):
    topic = serializers.CharField()
    language = serializers.CharField()
    field = serializers.CharField()
    old = serializers.JSONField(allow_null=True)
    new = serializers.JSONField(allow_null=True)
    edited_by = serializers.CharField(allow_null=True, help_text="Who entered `old` on the site.")


def build_pairs_field() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.ListField(child=serializers.CharField()),
        help_text="Each a topic id and a language.",
    )


class ChangeSetSerializer(serializers.Serializer):
    added_topics = serializers.ListField(child=serializers.CharField())
    added_texts = build_pairs_field()
    added_keys = build_pairs_field()
    changes = TopicChangeSerializer(many=True)
    stale_translations = build_pairs_field()
    confirmed_translations = build_pairs_field()
    missing_topics = serializers.ListField(
        child=serializers.CharField(), help_text="Topics that the file lacks. They are kept."
    )
    confirm = serializers.CharField(source="compute_token")
