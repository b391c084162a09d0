"""Template tags for this type's parts of the overseers' pages about judging."""

from typing import Any

from django import template

from assessments.track_types import get_judging_scheme
from campaign.models import QrelsVersion, Split
lazy from poolhouse.track_types.rag.agreement import split_agreement
lazy from poolhouse.track_types.rag.item_contents import ItemDescriber
lazy from poolhouse.track_types.rag.nugget_overview import count_pooled_topics_without_nuggets

register = template.Library()


@register.simple_tag
def get_split_agreement(track: Any, split: str, comparison: Any) -> Any:
    return split_agreement(track, split, comparison)


@register.simple_tag(takes_context=True)
def describe_item(context: template.RequestContext, topic_id: str, name: str) -> Any:
    """Return `ItemDescriber.describe_item`. The rows of one page share the describer."""
    request_state = vars(context.request)
    if "item_describer" not in request_state:
        request_state["item_describer"] = ItemDescriber(context["track"])
    return request_state["item_describer"].describe_item(topic_id, name)


@register.simple_tag(takes_context=True)
def get_nugget_warnings(context: template.RequestContext) -> dict[str, int]:
    """Return what an overseer should know before freezing. It is empty for anyone else."""
    track, split = context["track"], context.get("split") or Split.TEST
    if not track.is_overseen_by(context.request.user):
        return {}
    version = QrelsVersion.objects.get_latest_frozen(track, split)
    return {
        "topics_without_nuggets": count_pooled_topics_without_nuggets(track, split),
        "is_version_outdated": bool(
            version and get_judging_scheme(track).has_outdated_version_data(version)
        ),
    }
