"""Adding or changing many rows at once, on SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from django.db import connection, models

Item = TypeVar("Item", bound=Any)
ROWS_AT_ONCE = 1000


def chunks(items: Item, size: int = ROWS_AT_ONCE) -> Iterator[Item]:
    """Consecutive slices of a list or an array."""
    return (items[start : start + size] for start in range(0, len(items), size))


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
    """Insert plain values. At hundreds of thousands of rows, `bulk_create` is ten times slower."""
    quote = connection.ops.quote_name
    sql = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))}) VALUES "
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            from psycopg2.extras import execute_values

            execute_values(cursor.cursor, sql + "%s", rows, page_size=1000)
        else:
            cursor.cursor.executemany(sql + f"({', '.join(['%s'] * len(columns))})", rows)
