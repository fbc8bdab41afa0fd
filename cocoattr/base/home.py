"""Creating and migrating the folder and database that hold all state."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection

from cocoattr.base.errors import UserError

MIGRATION_LOCK = 0xC0C0A77


def create() -> None:
    settings.COCOATTR_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)


def refuse_own(path: str | Path) -> None:
    """Keep a command's output from replacing a file that the installation lives on."""
    database = settings.DATABASES["default"]["NAME"]
    own = [database, f"{database}-wal", f"{database}-shm", settings.COCOATTR_HOME / "secret-key"]
    if Path(path).resolve() in {Path(file).resolve() for file in own}:
        raise UserError(f"{path} is one of cocoattr's own files. Write to another.")


def prepare() -> None:
    """Bring the database up to date. Several processes may call this at once."""
    from django.db.migrations.executor import MigrationExecutor

    create()
    with _one_at_a_time():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
    else:
        # An empty SQLite file is a lock that works on every platform and dies with its process.
        with closing(sqlite3.connect(settings.COCOATTR_HOME / "migrate.lock", timeout=600)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield
