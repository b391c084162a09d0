"""The `sign_in_link` command, which prints a one-time sign-in or password reset link."""

from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.base import BaseCommand, CommandError
from django.db import transaction

from campaign.accounts.sign_in_links import Purpose, create_sign_in_link
from campaign.accounts.users import create_account, promote_to_administrator
from campaign.audit.log import record_event
from campaign.mail.outbox import build_absolute_url
from campaign.models import User


class Command(BaseCommand):
    help = "Print a one-time link that signs someone in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument(
            "--admin",
            action="store_true",
            help="Make the person a site administrator, creating the account if there is none.",
        )
        parser.add_argument(
            "--reset-password", action="store_true", help="The link asks for a new password first."
        )

    @transaction.atomic
    def handle(self, email: str, admin: bool, reset_password: bool, **options: Any) -> None:
        user = User.objects.filter(email=email.lower()).first()
        if user is None and not admin:
            raise CommandError(
                f"No account has the e-mail address {email}. With --admin, one is created.",
                returncode=2,
            )
        if user is None:
            user = User(email=email.lower(), name=email.partition("@")[0])
            user.set_unusable_password()
            try:
                create_account(user)
            except ValidationError as error:
                raise CommandError(f"{email} is not an e-mail address.", returncode=2) from error
        if admin:
            promote_to_administrator(user, actor=None)
        purpose = Purpose.RESET_PASSWORD if reset_password else Purpose.SIGN_IN
        action = "account.reset_link_made" if reset_password else "account.sign_in_link_made"
        record_event(None, None, action, user, email=user.email)
        if not settings.PUBLIC_URL:
            self.stderr.write("POOLHOUSE_URL is not set. Put the site's URL before this path:")
        self.stdout.write(build_absolute_url(create_sign_in_link(purpose, user)))
