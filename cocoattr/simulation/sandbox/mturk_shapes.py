"""Holds MTurk messages to botocore's service model.

botocore's own validator skips patterns, maximums and enumerations, which the service enforced.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

TYPES: dict[str, type | tuple[type, ...]] = {
    "structure": dict,
    "list": list,
    "string": str,
    "boolean": bool,
    "integer": int,
    "long": int,
    "timestamp": (int, float),
}


@cache
def service_model() -> Any:
    import botocore.session

    return botocore.session.get_session().get_service_model("mturk")


def violations(value: Any, shape: Any, path: str) -> Iterator[str]:
    if not isinstance(value, TYPES[shape.type_name]):
        yield f"{path} must be of type {shape.type_name}"
    elif isinstance(value, dict):
        yield from (f"{path}.{n} is required" for n in shape.required_members if n not in value)
        for name, member in value.items():
            if name in shape.members:
                yield from violations(member, shape.members[name], f"{path}.{name}")
            else:
                yield f"{path}.{name} is not a known member"
    elif isinstance(value, list):
        for item in value:
            yield from violations(item, shape.member, f"{path}[]")
    else:
        rules = shape.metadata
        size: Any = len(value) if isinstance(value, str) else value
        if not rules.get("min", size) <= size <= rules.get("max", size):
            yield f"{path} must be within {rules.get('min')} and {rules.get('max')}"
        if "pattern" in rules and not re.fullmatch(rules["pattern"], str(value)):
            yield f"{path} must match {rules['pattern']}"
        if "enum" in rules and value not in rules["enum"]:
            yield f"{path} must be one of {rules['enum']}"
