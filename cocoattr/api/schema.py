from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator


class DrawnOnce(SchemaGenerator):
    """The schema is the same for everyone, and takes a second to draw up."""

    def get_schema(self, request: Any = None, public: bool = False) -> Any:
        return _schema()


@cache
def _schema() -> Any:
    return SchemaGenerator().get_schema(public=True)
