from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.pipeline import accounts, serving
from cocoattr.simulation import demo, market_crowd, visitor


class Command(commands.Command):
    help = "Run a whole campaign on drawn scenes with a simulated crowd, then serve the site."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--no-serve", action="store_true")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--marketplace", choices=Campaign.Marketplace.values, default="team")
        parser.add_argument("--objects", type=int, default=demo.OBJECTS)

    def run(self, **options: Any) -> Mapping[str, Any] | None:
        if not 200 <= options["objects"] <= 20_000:
            raise UserError("The demo takes from 200 to 20,000 objects.")
        # The port is opened first, so that a busy one is known before the wait and not after.
        listener = None if options["no_serve"] else serving.listen("127.0.0.1", options["port"])
        if listener is None:
            serving.build_links_for("127.0.0.1", options["port"])
        marketplace, researcher = options["marketplace"], accounts.first_researcher()
        with nullcontext() if marketplace == "team" else market_crowd.rehearsal() as sandbox:
            with self.progress() as progress:
                campaign, result = demo.run(
                    researcher, options["objects"], marketplace, sandbox, progress
                )
            result["sign_in"] = accounts.sign_in_link(researcher)
            result["worker_link"] = visitor.invite(campaign)
            if listener is None:
                return result
            serving.serve(listener, lambda: self.report(result))
        return None

    def describe(self, result: Mapping[str, Any]) -> str:
        return (
            "A simulated crowd labelled {objects:,} drawn objects with {attributes} attributes.\n"
            "After a seed of {seed_objects}, it took {slots_per_object} paid answers per object, "
            "for recall {recall:.2f} at precision {precision:.2f}.\n\n"
            "Dashboard (the link works once; `cocoattr signin` makes another):\n  {sign_in}\n"
            "Try a HIT of each kind:\n  {worker_link}\n\n"
            "The links work while this, or `cocoattr serve`, is running."
        ).format(**result)
