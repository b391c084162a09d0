"""Deleting one language's texts."""

from tests.access.matrix import OVERSEERS, AccessRule, get_track_args

RULES = {
    "topic-texts-delete": AccessRule(
        get_track_args, get=OVERSEERS, post=OVERSEERS, queries=("language=de",)
    ),
    "api:topic-texts-delete": AccessRule(get_track_args, post=OVERSEERS),
}
