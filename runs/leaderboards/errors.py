"""Exceptions for a leaderboard that is unavailable to the user."""

from http import HTTPStatus

from django.utils.translation import gettext as _

from campaign.common.errors import NotFoundError
from runs.leaderboards.embargo import Embargo
from runs.models import Release


class ScoresUnavailable(NotFoundError):
    """`message` tells the reader why. A view that does not catch this responds with 404."""

    code = "unavailable"
    status = HTTPStatus.NOT_FOUND

    def __init__(self, message: str, release: Release | None = None) -> None:
        super().__init__(message)
        self.message, self.release = message, release


class QrelsNotFrozen(ScoresUnavailable):
    code = "not_frozen"

    def __init__(self, split: str) -> None:
        message = _("The track has no qrels for its %(split)s topics. Freeze a version first.")
        super().__init__(message % {"split": split})


class ScoresNotReleased(ScoresUnavailable):
    code = "not_released"

    def __init__(self, *, is_signed_in: bool = True) -> None:
        super().__init__(
            _("The results have not been released to you. The organizers decide when and to whom.")
            if is_signed_in
            else _(
                "The results have not been released to the public. If you are on a team, sign in."
            )
        )


class ScoresWithheld(ScoresUnavailable):
    code = "withheld"

    def __init__(self, embargo: Embargo, release: Release | None) -> None:
        message = _("The scores are withheld for now: %(reason)s")
        super().__init__(message % {"reason": embargo.reason}, release)


class ReleaseRetracted(ScoresUnavailable):
    code = "retracted"
    status = HTTPStatus.GONE

    def __init__(self, release: Release) -> None:
        super().__init__(release.retraction_notice, release)
