import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.management.base import CommandParser

from cocoattr.base import commands
from cocoattr.base.errors import UserError
from cocoattr.marketplaces.endpoints import Endpoint
from cocoattr.simulation.sandbox.faults import Fault, Faults
from cocoattr.simulation.sandbox.server import Sandbox, running


class Command(commands.Command):
    help = "Play MTurk and Prolific on this machine, with pretend money."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        port = urlsplit(settings.SANDBOX_ENDPOINT).port or 80
        parser.add_argument("--port", type=int, default=port, help=f"default {port}")
        parser.add_argument("--balance", type=int, default=10_000, help="in whole currency units")
        parser.add_argument("--currency", choices=["USD", "GBP"], default="USD", help="Prolific's")
        for fault in Fault:
            parser.add_argument(
                f"--{fault}",
                dest=fault,
                type=float,
                default=0,
                metavar="SHARE",
                help="share of API calls that fail this way",
            )
        parser.add_argument("--seed", type=int, help="makes the faults repeatable")

    def run(self, **options: Any) -> None:
        rates = {fault: options[fault] for fault in Fault}
        if not (min(rates.values()) >= 0 and sum(rates.values()) <= 1):
            raise UserError("Shares of failing calls are from 0 to 1, and add up to 1 at most.")
        if not 0 <= options["port"] <= 65535:
            raise UserError("--port is from 0 to 65535.")
        sandbox = Sandbox(Faults(rates, options["seed"]))
        sandbox.mturk.wallet.balance = sandbox.prolific.wallet.balance = options["balance"] * 100
        sandbox.prolific.wallet.currency = options["currency"]
        with running(sandbox, options["port"]), suppress(KeyboardInterrupt):
            site = Endpoint("mturk", sandbox.url).worker_site
            self.report({"endpoint": sandbox.url, "worker_site": site})
            threading.Event().wait()

    def describe(self, result: Mapping[str, Any]) -> str:
        return (
            f"MTurk and Prolific are at {result['endpoint']}, with pretend money.\n"
            f"Be a worker at {result['worker_site']}/. Ctrl-C stops the sandbox, which then "
            "forgets everything."
        )
