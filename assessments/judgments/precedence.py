"""SQL expressions for grade precedence and for grades that are due for review.

These expressions are the only definition of the rules. A snapshot reads them as columns.
"""

from dataclasses import dataclass
from typing import Any, Self

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact, GreaterThan, In

from assessments.models import Assignment, Judgment, Seat
from assessments.models.judgments import JudgmentQuerySet
from campaign.models import Campaign
from campaign.models.topics import TranslationChange
from campaign.teams.membership import get_model_accounts

SEAT_ORDER = [Seat.ADJUDICATOR, Seat.PRIMARY, Seat.SECOND]
ADJUDICATION_TIER = 0
FIRST_MODEL_TIER = len(SEAT_ORDER)


@dataclass(frozen=True)
class Precedence:
    """Builds expressions for a query on one campaign's judgments.

    A lower tier wins: human grades in SEAT_ORDER, then model grades in SEAT_ORDER. Within a tier,
    the assessor who was assigned the seat last wins, so the current assignee takes precedence over
    former ones.
    """

    model_ids: tuple[int, ...]

    @classmethod
    def load(cls, campaign: Campaign) -> Self:
        return cls(tuple(get_model_accounts(campaign).order_by("pk").values_list("pk", flat=True)))

    def get_tier(self, reference: Any = F) -> Any:
        """Return the judgment's tier, or with `reference=OuterRef` that of the outer judgment."""
        seats = (
            When(Exact(reference("seat"), seat.value), index)
            for index, seat in enumerate(SEAT_ORDER)
        )
        is_model = In(reference("assessor"), list(self.model_ids))
        return Case(*seats) + Case(When(is_model, FIRST_MODEL_TIER), default=0)

    def is_superseded(self) -> Q:
        """Match a judgment if another grade in the same seat takes precedence over it."""
        is_either_assessor = Q(assessor=OuterRef("assessor")) | Q(
            assessor=OuterRef(OuterRef("assessor"))
        )
        # The outer judgment's seat equals the competing grade's, and its item is already joined.
        assignments = _get_seat_assignments(lambda name: OuterRef(OuterRef(name)))
        assignments = assignments.filter(is_either_assessor).order_by("-pk")
        # Insertion order decides only if neither assessor was ever assigned the seat.
        assessor_if_later = Case(When(pk__gt=OuterRef("pk"), then="assessor"))
        wins = Q(assessor=Coalesce(Subquery(assignments.values("assessor")[:1]), assessor_if_later))
        if self.model_ids:
            is_person = ~Q(assessor__in=self.model_ids)
            is_outer_model = Q(In(OuterRef("assessor"), list(self.model_ids)))
            wins = (is_person & is_outer_model) | ((is_person | is_outer_model) & wins)
        return Q(Exists(_get_competing_grades().filter(wins, seat=OuterRef("seat"))))

    def _get_lower_tier_grades(self) -> JudgmentQuerySet:
        return (
            _get_competing_grades()
            .alias(tier=self.get_tier())
            .filter(tier__lt=self.get_tier(OuterRef))
        )

    def is_first(self) -> Q:
        """Match the grade that the `primary` rule takes from among the item's assessors."""
        return ~self.is_superseded() & Q(~Exists(self._get_lower_tier_grades()))

    def has_vote(self) -> Q:
        """Match a grade that counts under at least one aggregation rule.

        It is not superseded in its seat, not overruled by an adjudication, and not a model's grade
        for an item that also has a human grade.
        """
        is_outer_model = In(OuterRef("assessor"), list(self.model_ids))
        overrules = Q(seat=Seat.ADJUDICATOR) | Q(is_outer_model, tier__lt=FIRST_MODEL_TIER)
        return ~self.is_superseded() & Q(~Exists(self._get_lower_tier_grades().filter(overrules)))

    def is_due_for_review(self) -> Q:
        """Match a grade that satisfies `has_vote` and `is_outdated`."""
        return is_outdated() & self.has_vote()

    def awaits_person(self) -> Q:
        """Match a model's grade in a seat now assigned to a person, who must judge it again."""
        if not self.model_ids:
            return Q(pk__in=[])
        current_assignments = _get_seat_assignments().filter(ended_at=None)
        is_assigned_to_person = Exists(current_assignments.exclude(assessor__in=self.model_ids))
        return Q(assessor__in=self.model_ids) & Q(is_assigned_to_person)

    def completes_item(self) -> Q:
        """Match a grade that makes its item judged. A topic is finished when all its items are."""
        return Q(seat__in=[Seat.PRIMARY, Seat.ADJUDICATOR]) & ~self.awaits_person()

    def annotate(self, judgments: JudgmentQuerySet) -> Any:
        """Add `tier`, `is_model`, `is_superseded` and `is_outdated` to each judgment."""
        is_superseded = Q(is_current=True, grade__isnull=False) & self.is_superseded()
        return judgments.annotate(
            tier=self.get_tier(),
            is_model=to_boolean(Q(assessor__in=self.model_ids)),
            is_superseded=to_boolean(is_superseded),
            is_outdated=to_boolean(is_outdated()),
        )


def is_outdated() -> Q:
    """Match a judgment if its document, or its topic's original, images or shown text changed."""
    unrelated_changes = TranslationChange.objects.filter(
        topic=OuterRef("item__topic"), revision__gt=OuterRef("topic_revision")
    ).exclude(language=OuterRef("topic_language"))
    unrelated_change_count = Subquery(
        unrelated_changes.values("topic").annotate(count=Count("pk")).values("count")
    )
    revision_count = F("item__topic__revision") - F("topic_revision")
    # The first condition skips the subquery for most judgments.
    return Q(GreaterThan(revision_count, 0)) & (
        Q(GreaterThan(F("item__document_revision"), F("topic_revision")))
        | Q(GreaterThan(revision_count, Coalesce(unrelated_change_count, 0)))
    )


def to_boolean(condition: Q) -> Case:
    """Return `condition` as a column. CASE stops at the first false term on every database."""
    return Case(When(condition, True), default=False)


def _get_competing_grades() -> JudgmentQuerySet:
    """Return the other current grades of the outer judgment's item."""
    return Judgment.objects.graded().filter(item=OuterRef("item")).exclude(pk=OuterRef("pk"))


def _get_seat_assignments(reference: Any = OuterRef) -> QuerySet[Assignment]:
    """Return the current and ended assignments of the referenced judgment's seat."""
    return Assignment.objects.filter(
        topic=reference("item__topic"), language=reference("item__language"), seat=reference("seat")
    )
