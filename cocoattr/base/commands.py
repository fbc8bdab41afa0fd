"""What all of our management commands share."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import OperationalError

from cocoattr.base import home
from cocoattr.base.errors import UserError
from cocoattr.base.progress import Progress


class Command(BaseCommand):
    """Subclasses write `run`, which returns the facts to print: as text, or with `--json` as JSON.

    A user's mistake becomes a message and a non-zero exit.
    """

    needs_database = True
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath"),
        *("--traceback", "--no-color", "--force-color"),
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        return parser

    def run(self, **options: Any) -> Mapping[str, Any] | None:
        raise NotImplementedError

    def describe(self, result: Mapping[str, Any]) -> str:
        """The result in words, for when `--json` is not given."""
        return "\n".join(f"{key.replace('_', ' ')}: {value}" for key, value in result.items())

    def handle(self, *args: Any, **options: Any) -> None:
        self.as_json = options["json"]
        try:
            if self.needs_database:
                home.prepare()
            result = self.run(**options)
        except UserError as error:
            raise CommandError(str(error)) from error
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise CommandError(f"{place}{error.strerror or error}") from error
        except OperationalError as error:
            raise CommandError(f"The database cannot be used: {error}") from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted.", returncode=130) from None
        if result is not None:
            self.report(result)

    def report(self, result: Mapping[str, Any]) -> None:
        text = json.dumps(result, cls=DjangoJSONEncoder) if self.as_json else self.describe(result)
        # The work is done by now, so a name that the terminal cannot show must not fail it.
        encoding = self.stdout.encoding or "utf-8"
        self.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        self.stdout.flush()

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """Show progress on standard error: a bar on a terminal, else a line per step."""
        if not sys.stderr.isatty():
            shown = [(-1, "")]

            def lines(share: float, note: str) -> None:
                if shown[0] != (step := (int(share * 10), note)):
                    shown[0] = step
                    self.stderr.write(f"{share:4.0%} {note}", style_func=str)

            yield lines
            return
        import rich.console
        import rich.markup
        import rich.progress

        with rich.progress.Progress(
            console=rich.console.Console(stderr=True), transient=True
        ) as bar:
            task = bar.add_task("", total=1)
            yield lambda share, note: bar.update(
                task, completed=share, description=rich.markup.escape(note)
            )
