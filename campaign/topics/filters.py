"""Topic list filters. They match only published texts, so results do not disclose drafts."""

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils.datastructures import MultiValueDict
from django_filters import rest_framework as filters

from campaign.models import Topic, TopicText, Track


class TopicFilter(filters.FilterSet):
    language = filters.CharFilter(method="filter_language", help_text="Has a text in it.")
    search = filters.CharFilter(
        method="filter_search", max_length=1000, help_text="A part of the id or of a title."
    )

    class Meta:
        model = Topic
        fields = ["identifier", "split", "state"]

    def filter_language(self, topics: QuerySet, name: str, language: str) -> QuerySet:
        texts = TopicText.objects.published().filter(language=language)
        return topics.filter(pk__in=texts.values("topic"))

    def filter_search(self, topics: QuerySet, name: str, search_text: str) -> QuerySet:
        texts = TopicText.objects.published().filter(topic__in=topics, title__icontains=search_text)
        return topics.filter(Q(identifier__icontains=search_text) | Q(pk__in=texts.values("topic")))


def filter_topics(
    track: Track, query: MultiValueDict[str, str], ignore: str = ""
) -> QuerySet[Topic]:
    """Return the track's topics that pass the filters in `query`, except the filter `ignore`."""
    parameters = {name: value for name, value in query.items() if name != ignore}
    filter_set = TopicFilter(parameters, track.topics.all())
    if not filter_set.is_valid():
        raise ValidationError(filter_set.errors)
    return filter_set.qs
