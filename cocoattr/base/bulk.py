"""Reading, adding or changing many rows at once, on SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain, groupby, islice
from types import SimpleNamespace
from typing import Any, TypeVar

from django.db import connection, models

Item = TypeVar("Item", bound=Any)
ROWS_AT_ONCE = 1000
COPY_HEADER = 19


def chunks(items: Item, size: int = ROWS_AT_ONCE) -> Iterator[Item]:
    """Consecutive slices of a list or an array."""
    return (items[start : start + size] for start in range(0, len(items), size))


def joined(queryset: models.QuerySet, *fields: str) -> list[memoryview]:
    """For each of these binary fields, its values in all the rows, end to end. None may be null."""
    rows, files = queryset.values_list(*fields), [BytesIO() for _ in fields]
    if connection.vendor == "postgresql":
        _copy_out(rows, files)
    else:
        for row in rows.iterator(chunk_size=16):
            for file, value in zip(files, row, strict=True):
                file.write(value)
    return [file.getbuffer() for file in files]


def _copy_out(rows: models.QuerySet, files: list[BytesIO]) -> None:
    """PostgreSQL's driver would fetch bytes as hexadecimal text, which takes four times as long."""

    def write(message: bytes) -> None:
        """One row: a count in two bytes, then each field's length in four, and its content."""
        row = memoryview(message)[COPY_HEADER if message.startswith(b"PGCOPY") else 0 :]
        end = 2
        for file in files:
            start = end + 4
            end = start + int.from_bytes(row[end:start])
            file.write(row[start:end])

    with connection.cursor() as cursor, connection.wrap_database_errors:
        select = cursor.mogrify(*rows.query.sql_with_params()).decode()
        copy = f"COPY ({select}) TO STDOUT (FORMAT binary)"
        cursor.copy_expert(copy, SimpleNamespace(write=write))


def update(model: type[models.Model], fields: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row is a primary key, then a value per field. Far quicker than `bulk_update`."""
    quote = connection.ops.quote_name
    table, key = quote(model._meta.db_table), quote(str(model._meta.pk.column))
    changes = ", ".join(f"{quote(name)} = v.column{i}" for i, name in enumerate(fields, start=2))
    blanks = f"({', '.join(['%s'] * (len(fields) + 1))})"
    with connection.cursor() as cursor:
        for chunk in chunks(rows):
            cursor.execute(
                f"UPDATE {table} SET {changes} FROM (VALUES {', '.join([blanks] * len(chunk))}) "
                f"AS v WHERE {table}.{key} = v.column1",
                [value for row in chunk for value in row],
            )


def insert(model: type[models.Model], columns: Sequence[str], rows: Iterable[tuple]) -> None:
    """Insert plain values, many to a statement. Far quicker than Django's `bulk_create`.

    Drawing from `rows` must not use the database.
    """
    quote = connection.ops.quote_name
    table = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    on_sqlite, rows = connection.vendor == "sqlite", iter(rows)
    blanks = f"({','.join(['?' if on_sqlite else '%s'] * len(columns))})"
    batches = iter(lambda: list(islice(rows, ROWS_AT_ONCE)), [])
    with_text = ((chunk, "" if on_sqlite else _copy_text(chunk)) for chunk in batches)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        execute = connection.connection.execute if on_sqlite else cursor.execute
        if on_sqlite:
            # Room for the indexes, which would otherwise be written out again and again.
            execute("PRAGMA cache_size=-64000")
        for copyable, run in groupby(with_text, lambda pair: bool(pair[1])):
            if copyable:
                _copy(cursor, table, (text for _, text in run))
                continue
            for chunk, _ in run:
                values = ",".join([blanks] * len(chunk))
                execute(f"INSERT INTO {table} VALUES {values}", [*chain.from_iterable(chunk)])


def _copy(cursor: Any, table: str, texts: Iterator[str]) -> None:
    """One COPY for all the texts, so that PostgreSQL stores one while we make the next."""
    failures: list[BaseException] = []

    def read(size: int) -> bytes:
        try:
            return next(texts, "").encode()
        except BaseException as error:  # The driver would turn it into a database error.
            failures.append(error)
            return b""

    cursor.copy_expert(f"COPY {table} FROM STDIN", SimpleNamespace(read=read))
    if failures:
        raise failures[0]


def _copy_text(rows: list[tuple]) -> str:
    """Rows in the text format of PostgreSQL's COPY; empty unless each column is of a plain type."""
    columns: list[Iterable[str]] = []
    for column in zip(*rows, strict=True):
        types = set(map(type, column))
        if types <= {int, float} or types == {bool}:
            columns.append(map(repr, column))
        elif types == {bytes}:
            columns.append(rf"\\x{value.hex()}" for value in column)
        elif types == {str} and (text := "\0".join(column)).count("\0") < len(column):
            for special, escaped in (("\\", r"\\"), ("\t", r"\t"), ("\n", r"\n"), ("\r", r"\r")):
                text = text.replace(special, escaped)
            columns.append(text.split("\0"))
        else:
            return ""
    return "\n".join(map("\t".join, zip(*columns, strict=True))) + "\n"
