from django import template

from assessments.assignments.queries import compute_outbox_owner

register = template.Library()
register.filter(compute_outbox_owner)
