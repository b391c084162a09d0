"""Submitting a rendered form as a browser would."""

from lxml import html


def read_form_values(response):
    """Return the values that a browser would submit for the page's main form."""
    form = html.fromstring(response.text).xpath("//main//form[@method='post']")[0]
    values = {}
    for name, value in form.form_values():
        # A browser drops the newline that follows <textarea>, and sends line ends as CRLF.
        values.setdefault(name, []).append(value.removeprefix("\n").replace("\n", "\r\n"))
    return values


def submit_form(client, response, **changes):
    """Submit the form of the page `response`, with `changes` typed into it."""
    return client.post(response.request["PATH_INFO"], read_form_values(response) | changes)
