"""A small campaign, and an API client for each of its users."""

import json
import re

from django.test import TestCase
from django.urls import reverse

from campaign.jobs import run_pending_jobs
from campaign.models import Topic
from tests.support import factories

TOPICS = ["1", "2", "3"]
TASKS = ["mono", "twin", "multi"]
TEAMS = ["owls", "foxes"]
ASSESSORS = ["ann", "bob", "cat", "bot"]
DOCUMENTS = {"en": ["e1", "e2", "e3", "e4"], "de": ["g1", "g2", "g3"]}


class CampaignDriver:
    """`mono` and `twin` search the empty English collection, and `multi` the German one too.

    `coordinator` is on the team `foxes`, and `bot` is a model. The campaign and its tasks may be
    renamed, so they are addressed by their original slugs here.
    """

    def __init__(self):
        self.campaign = factories.make_campaign(is_public=True)
        grades = {"0": "No", "1": "Partly", "2": "Highly"}
        self.track = factories.make_track(self.campaign, topics=TOPICS, grades=grades)
        self.collections = {
            code: factories.make_collection(self.campaign, code, code) for code in DOCUMENTS
        }
        english, german = self.collections.values()
        self.tasks = {
            slug: factories.make_task(
                self.track, slug, collections, deadline=factories.get_time_from_now(1)
            )
            for slug, collections in zip(
                TASKS, ([english], [english], [english, german]), strict=True
            )
        }
        teams = {name: factories.make_team(self.campaign, name) for name in TEAMS}
        self.users = {name: factories.make_member(team) for name, team in teams.items()}
        self.users["organizer"] = factories.make_user_with_role(self.campaign, "organizer")
        coordinator = factories.make_user_with_role(self.campaign, "coordinator", track=self.track)
        self.users["coordinator"] = factories.make_member(teams["foxes"], coordinator)
        for name in ASSESSORS:
            self.users[name] = factories.make_user_with_role(
                self.campaign, "assessor", is_model=name == "bot"
            )
        self.clients = {name: factories.create_client(user) for name, user in self.users.items()}
        self.clients["visitor"] = factories.create_client(None)

    def get_url(self, path=""):
        self.campaign.refresh_from_db(fields=["slug"])
        return f"/api/v1/campaigns/{self.campaign.slug}/{path}"

    def get_track_url(self, path=""):
        return self.get_url(f"tracks/adhoc/{path}")

    def get_task_url(self, task, path=""):
        self.tasks[task].refresh_from_db()
        return self.get_url(f"tasks/{self.tasks[task].slug}/{path}")

    def get_topic_url(self, identifier, path=""):
        topic = Topic.objects.filter(track=self.track, identifier=identifier).first()
        return self.get_track_url(f"topics/{topic.pk if topic else 0}/{path}")

    def get_page_url(self, name, task, *args):
        self.tasks[task].refresh_from_db()
        return reverse(name, args=[*self.tasks[task].url_args, *args])

    def request(self, actor, method, url, data=None, encoding="json"):
        """Send a request as `actor` and run its on-commit callbacks. Exceptions propagate."""
        kwargs = {"follow": True} if method == "get" else {"format": encoding}
        with TestCase.captureOnCommitCallbacks(execute=True):
            response = getattr(self.clients[actor], method)(url, data, **kwargs)
        assert response.status_code < 500, (method, url, response.content)
        return response

    def delete_confirmed(self, url):
        """Send DELETE, and repeat it with `confirm` if the response asks for a confirmation."""
        response = self.request("organizer", "delete", url)
        if total := re.search(rb"Confirm with (?:their total, )?(\d+)", response.content):
            response = self.request("organizer", "delete", f"{url}?confirm={int(total[1])}")
        return response

    def import_texts(self, language, documents):
        records = (json.dumps({"id": name, "text": f"About {name}"}) for name in documents)
        data = {"files": [factories.make_uploaded_file("texts.jsonl", "\n".join(records))]}
        url = self.get_url(f"collections/{language}/imports/")
        return self.request("organizer", "post", url, data, "multipart")

    def run_jobs(self):
        with TestCase.captureOnCommitCallbacks(execute=True):
            run_pending_jobs()
