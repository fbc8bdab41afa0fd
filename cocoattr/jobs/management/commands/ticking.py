from collections.abc import Mapping
from typing import Any

from cocoattr.base import commands
from cocoattr.base.errors import UserError
from cocoattr.jobs import health


class Command(commands.Command):
    help = "A health check: fail unless the tick has run in the last minute."

    def run(self, **options: Any) -> Mapping[str, Any]:
        if (age := health.seconds_since_tick()) > 60:
            raise UserError("The tick has stopped. Start `cocoattr serve`, or beat and a worker.")
        return {"seconds_since_tick": round(age)}
