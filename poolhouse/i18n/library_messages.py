"""Messages of Django and django-allauth that assessors meet, and that their catalogues lack.

This module is only read by the extraction. The project's catalogues take precedence over theirs.
"""

from django.utils.translation import ngettext_lazy

PASSWORD_TOO_SHORT = ngettext_lazy(
    "This password is too short. It must contain at least %d character.",
    "This password is too short. It must contain at least %d characters.",
)
