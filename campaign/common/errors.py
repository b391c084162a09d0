"""Exceptions that domain logic raises and the HTTP layer translates."""


class NotFoundError(Exception):
    """The object does not exist, or the user may not see it. Pages and the API respond with 404."""
