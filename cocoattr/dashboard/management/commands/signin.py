from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.pipeline import accounts


class Command(commands.Command):
    help = "Print a link that signs a researcher in once, within three days."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", nargs="?", help="the account (default: the first superuser)")
        parser.add_argument("--create", action="store_true", help="make NAME, as a superuser")
        parser.add_argument(
            "--token", action="store_true", help="print a new API token instead; the old one ends"
        )

    def run(self, **options: Any) -> dict[str, str]:
        if not (name := options["name"]):
            user = accounts.first_researcher()
        elif options["create"]:
            user = accounts.create(name, superuser=True)
        else:
            user = accounts.named(name)
        if options["token"]:
            return {"user": user.username, "token": accounts.new_token(user)}
        return {"user": user.username, "link": accounts.sign_in_link(user)}
