"""The `cocoattr` program, which `manage.py` also runs."""

import os
import sys

# Django's own commands that expect a database. Ours say so through `Command.needs_database`.
NEED_DATABASE = {"changepassword", "createsuperuser", "dbshell", "dumpdata", "runserver", "shell"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cocoattr.settings")
    import django
    from django.core.management import execute_from_command_line

    from cocoattr.base import home

    command = sys.argv[1] if len(sys.argv) > 1 else ""
    if command in NEED_DATABASE:
        django.setup()
        home.prepare()
    elif command == "migrate":
        home.create()
    execute_from_command_line(sys.argv)


if __name__ == "__main__":
    main()
