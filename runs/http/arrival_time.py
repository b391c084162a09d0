"""The time at which a request arrived, which deadlines are compared with."""

from datetime import datetime

from django.http import HttpRequest
from django.utils import timezone

# The WSGI environ key for the time of a request's last byte. No HTTP header can set it.
ARRIVAL_TIME_KEY = "poolhouse.arrived"


def get_arrival_time(request: HttpRequest) -> datetime:
    return request.META.get(ARRIVAL_TIME_KEY) or timezone.now()
