"""A whole installation in one zip file, which either database can restore.

    manifest.json          the format's version, and the migrations that shaped the tables
    tables/APP.MODEL/N     MessagePack: a list of rows, whose columns the manifest names
    home/…                 uploads, exports, features and the generated secret key

Crops are left out, since they are drawn again when needed.
"""

import mmap
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
from django.apps import apps
from django.conf import settings
from django.core.management.color import no_style
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import BinaryField, Max, Value
from django.db.models.functions import Concat, Length, Substr

from cocoattr.base import bulk, files, home
from cocoattr.base.errors import UserError
from cocoattr.base.progress import Progress, silent
from cocoattr.marketplaces import recovery

FORMAT = 1
# The most that is held in memory, unless one row is larger: a row of features can be a megabyte.
ROWS_AT_ONCE, BYTES_AT_ONCE = 2000, 8 * 2**20
KEPT_IN_HOME = ("files", "secret-key")
# These columns come back from MessagePack as they are.
PLAIN = ("Char", "Text", "Integer", "Auto", "Float", "Binary", "Boolean", "Key", "OneToOne")


class Manifest(msgspec.Struct):
    format: int
    home: str = ""
    migrations: list[tuple[str, str]] = []
    tables: dict[str, list[str]] = {}


def backup(path: str | Path, progress: Progress = silent) -> dict[str, Any]:
    """Write one moment of the database, while work goes on."""
    home.refuse_own(path)
    models = [m for m in apps.get_models(include_auto_created=True) if not m._meta.proxy]
    manifest = Manifest(
        FORMAT,
        str(settings.COCOATTR_HOME),
        MigrationExecutor(connection).loader.graph.leaf_nodes(),
        {m._meta.label: [f.attname for f in m._meta.concrete_fields] for m in models},
    )
    total = 0
    with (
        files.replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        if Path(file.name).is_file():
            Path(file.name).chmod(0o600)
        with _snapshot():
            for done, model in enumerate(models):
                progress(done / len(models), "Saving the database")
                label = model._meta.label
                rows = model._base_manager.order_by().values_list(*manifest.tables[label])
                size = _rows_at_once(model)
                stream, part = rows.iterator(size), 0
                while chunk := list(islice(stream, size)):
                    archive.writestr(f"tables/{label}/{part:08}", msgspec.msgpack.encode(chunk))
                    part, total = part + 1, total + len(chunk)
        for kept in _home_files(but=Path(file.name)):
            name = f"home/{kept.relative_to(settings.COCOATTR_HOME).as_posix()}"
            # A running campaign deletes old uploads, and renames exports as they finish.
            with suppress(FileNotFoundError):
                archive.write(kept, name, zipfile.ZIP_STORED)
        archive.writestr("manifest.json", msgspec.json.encode(manifest))
    return {"backup": str(path), "rows": total}


def _rows_at_once(model: Any) -> int:
    packed = [field.name for field in model._meta.concrete_fields if isinstance(field, BinaryField)]
    longest = model._base_manager.aggregate(
        **{f"longest_{name}": Max(Length(name), default=0) for name in packed}
    )
    return min(max(BYTES_AT_ONCE // (sum(longest.values()) or 1), 1), ROWS_AT_ONCE)


@contextmanager
def _snapshot() -> Iterator[None]:
    """A read transaction that blocks no writer. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield
        else:
            cursor.execute("BEGIN DEFERRED")
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")


def _home_files(but: Path) -> Iterator[Path]:
    for name in KEPT_IN_HOME:
        top = settings.COCOATTR_HOME / name
        yield from (path for path in [top, *top.rglob("*")] if path.is_file() and path != but)


def restore(path: str | Path, progress: Progress = silent) -> dict[str, Any]:
    """Fill an empty installation. A backup from an earlier release is migrated as it loads."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = msgspec.json.decode(archive.read("manifest.json"), type=Manifest)
            if archive.testzip():
                raise zipfile.BadZipFile
            rows = _restore(archive, manifest, progress)
    except (zipfile.BadZipFile, zlib.error, KeyError, msgspec.DecodeError):
        raise UserError(f"{path} is not a cocoattr backup, or it is damaged.") from None
    home.prepare()
    recovery.after_restore()
    return {"rows": rows, "campaigns": apps.get_model("catalog.Campaign").objects.count()}


def _restore(archive: zipfile.ZipFile, manifest: Manifest, progress: Progress) -> int:
    executor = MigrationExecutor(connection)
    targets = manifest.migrations
    if manifest.format > FORMAT or not set(targets) <= executor.loader.graph.nodes.keys():
        raise UserError("This backup was made by a later release. Upgrade cocoattr first.")
    if apps.get_model("catalog.Campaign").objects.exists():
        raise UserError(
            "This installation has campaigns, which a restore would destroy. "
            "Point COCOATTR_HOME, and DATABASE_URL if you use it, at an empty one."
        )
    if executor.migration_plan(targets):
        executor.migrate(targets)
    then = executor.loader.project_state(targets).apps
    models = [then.get_model(label) for label in manifest.tables]
    parts = sorted(name for name in archive.namelist() if name.startswith("tables/"))
    total = 0
    with transaction.atomic(), connection.cursor() as cursor:
        tables = [model._meta.db_table for model in models]
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
        for done, name in enumerate(parts):
            progress(done / len(parts), "Loading the database")
            label = name.split("/")[1]
            for rows in _read_part(archive, name):
                _insert(then.get_model(label), manifest.tables[label], rows)
                total += len(rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        old, new = manifest.home, str(settings.COCOATTR_HOME)
        uploaded = then.get_model("catalog.Image").objects.filter(path__startswith=f"{old}/files")
        uploaded.update(path=Concat(Value(new), Substr("path", len(old) + 1)))
        recovery.mark(then.get_model("marketplaces.Recruitment").objects.all())
        _extract_home(archive)
    emit_post_migrate_signal(0, False, connection.alias)
    return total


def _read_part(archive: zipfile.ZipFile, name: str) -> Iterator[list[list[Any]]]:
    """A part's rows, some at a time. The first release wrote parts of hundreds of megabytes.

    The decoder cannot stream, but over a mapped file it finds where rows end without reading them.
    """
    with archive.open(name) as source, tempfile.TemporaryFile(dir=settings.COCOATTR_HOME) as part:
        shutil.copyfileobj(source, part)
        part.flush()
        with mmap.mmap(part.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            sizes = list(map(len, msgspec.msgpack.decode(mapped, type=list[msgspec.Raw])))
        part.seek(part.tell() - sum(sizes))
        for some in bulk.chunks(sizes, max(BYTES_AT_ONCE // max(sizes), 1)):
            yield [msgspec.msgpack.decode(part.read(size)) for size in some]


def _insert(model: Any, names: list[str], rows: list[list[Any]]) -> None:
    fields = [model._meta.get_field(name) for name in names]
    for index, field in enumerate(fields):
        if not any(kind in field.get_internal_type() for kind in PLAIN):
            for row in rows:
                row[index] = field.get_db_prep_save(field.to_python(row[index]), connection)
    bulk.insert(model, [field.column for field in fields], map(tuple, rows))


def _extract_home(archive: zipfile.ZipFile) -> None:
    for name in archive.namelist():
        top, *parts = PurePosixPath(name).parts
        target = settings.COCOATTR_HOME.joinpath(*parts).resolve()
        if top == "home" and any(
            target.is_relative_to((settings.COCOATTR_HOME / kept).resolve())
            for kept in KEPT_IN_HOME
        ):
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(name) as source, target.open("wb") as copy:
                if parts == ["secret-key"]:
                    target.chmod(0o600)
                shutil.copyfileobj(source, copy)
