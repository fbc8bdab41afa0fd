"""Statements that are built once and run many times, for the requests that workers make all day.

For a query that touches a few rows, Django spends far longer building the SQL, and PostgreSQL
planning it, than either spends running it. Anywhere else, use the ORM as it is.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from typing import Any
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models.query import ModelIterable, get_related_populators

# The names that each open PostgreSQL connection has prepared.
_known: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()
_ARRAY = "(%s::bigint[])"


class _Blank(models.Expression):
    """The place of an argument: one value, or a list of ids."""

    def __init__(self, position: int, is_list: bool = False) -> None:
        super().__init__(models.Field())
        self.position, self.is_list = position, is_list

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        ids = _ARRAY if connection.vendor == "postgresql" else "(SELECT value FROM json_each(%s))"
        return ids if self.is_list else "%s", [self]


class _Statement:
    def __init__(self, sql: str, parameters: Sequence[Any]) -> None:
        self.sql, self.parameters, self.name = sql, parameters, ""
        if connection.vendor == "postgresql":
            from psycopg2.extensions import AsIs

            # Constants are written out, so that one plan for all calls can use partial indexes.
            filled = [AsIs(f"${p.position + 1}") if type(p) is _Blank else p for p in parameters]
            sql = sql.replace(f" IN {_ARRAY}", f" = ANY{_ARRAY}")
            self.sql = connection.ops.compose_sql(sql, filled)  # type: ignore[attr-defined]
            self.name = f"s{hashlib.blake2b(self.sql.encode(), digest_size=12).hexdigest()}"

    def run(self, values: Sequence[Any]) -> list[Any]:
        database = connections[DEFAULT_DB_ALIAS]
        with database.cursor() as cursor:
            if self.name:
                known = _known.setdefault(database.connection, set())
                if self.name not in known:
                    cursor.execute(f"PREPARE {self.name} AS {self.sql}")
                    known.add(self.name)
                cursor.execute(f"EXECUTE {self.name}({','.join(['%s'] * len(values))})", values)
            else:
                filled = [values[p.position] if type(p) is _Blank else p for p in self.parameters]
                cursor.execute(self.sql, filled)
            return [] if self.sql.startswith("UPDATE") else cursor.fetchall()

    def listed(self, ids: list[int]) -> str:
        return ("{%s}" if self.name else "[%s]") % ",".join(map("{:d}".format, ids))


class _Query:
    def __init__(self, queryset: Any) -> None:
        self.compiler = compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        self.statement = _Statement(*compiler.as_sql())
        self.converters = compiler.get_converters([column for column, *_ in compiler.select])
        self.model: Any = queryset.model if queryset._iterable_class is ModelIterable else None
        if self.model:
            self.names = [field.attname for field in self.model._meta.concrete_fields]
            layout: Any = compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS
            self.related = get_related_populators(*layout)

    def __call__(self, arguments: Sequence[Any]) -> list[Any]:
        values = [self.statement.listed(a) if type(a) is list else a for a in arguments]
        rows = self.statement.run(values)
        if self.converters:
            rows = list(self.compiler.apply_converters(rows, self.converters))
        return list(map(self._instance, rows)) if self.model else rows

    def _instance(self, row: Sequence[Any]) -> Any:
        instance = self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[: len(self.names)])
        for relation in self.related:
            relation.populate(row, instance)
        return instance


def query(build: Callable[..., Any]) -> Callable[..., list[Any]]:
    """Make a function that returns a queryset return its rows: whole instances, or `values_list`'s.

    Positional arguments are numbers, text or lists of ids, which `build` may only pass to lookups.
    It sees keyword arguments as they are, and runs once for each combination of those.
    """

    @lru_cache(maxsize=256)
    def compiled(*are_lists: bool, **constants: Any) -> _Query:
        return _Query(build(*(_Blank(*blank) for blank in enumerate(are_lists)), **constants))

    @wraps(build)
    def rows(*arguments: Any, **constants: Any) -> list[Any]:
        return compiled(*[type(each) is list for each in arguments], **constants)(arguments)

    return rows


def save(instance: models.Model, *names: str) -> None:
    """Store these fields of a saved instance, or all of a new one. No signal is sent."""
    adding, database = instance._state.adding, connections[DEFAULT_DB_ALIAS]
    statement, fields = _writer(type(instance), None if adding else names)
    rows = statement.run(
        [field.get_db_prep_save(field.pre_save(instance, adding), database) for field in fields]
    )
    if adding:
        instance.pk = rows[0][0]
        instance._state.adding, instance._state.db = False, DEFAULT_DB_ALIAS


@lru_cache
def _writer(model: Any, names: tuple[str, ...] | None) -> tuple[_Statement, list[Any]]:
    meta, quote = model._meta, connection.ops.quote_name
    table, key = quote(meta.db_table), quote(meta.pk.column)
    if names is None:
        fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
        columns = ", ".join(quote(field.column) for field in fields)
        blanks = ", ".join(["%s"] * len(fields))
        sql = f"INSERT INTO {table} ({columns}) VALUES ({blanks}) RETURNING {key}"
    else:
        fields = [meta.get_field(name) for name in names]
        changes = ", ".join(f"{quote(field.column)} = %s" for field in fields)
        sql = f"UPDATE {table} SET {changes} WHERE {key} = %s"
        fields.append(meta.pk)
    return _Statement(sql, [_Blank(position) for position in range(len(fields))]), fields
