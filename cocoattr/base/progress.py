"""How long work tells its caller how far it has come."""

from collections.abc import Callable

# Called with the share done, from 0 to 1, and what is being done.
Progress = Callable[[float, str], None]


def silent(share: float, note: str) -> None:
    """The progress report for callers who do not want one."""
