from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.pipeline import accounts, serving


class Command(commands.Command):
    help = "Run the site and its background work in one process."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--host", default="127.0.0.1", help="this machine's address on your network, to share"
        )
        parser.add_argument("--port", type=int, default=8000)

    def run(self, **options: Any) -> None:
        self.check()
        listener = serving.listen(options["host"], options["port"])
        facts = {"site": f"{settings.PUBLIC_URL}/"}
        researcher = accounts.first_researcher()
        if not researcher.has_usable_password():
            facts["sign_in"] = accounts.sign_in_link(researcher)
        serving.serve(listener, lambda: self.report(facts))
