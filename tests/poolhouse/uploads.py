"""Uploading a run through the API."""

from django.urls import reverse

from tests.support import factories

RUN_TEXT = "1 Q0 a 1 2 x\n2 Q0 b 1 2 x\n"


def post_run(client, task, **fields):
    url = reverse("api:submission-list", args=task.url_args)
    return client.post(url, {"file": factories.make_uploaded_file("run.txt", RUN_TEXT), **fields})
