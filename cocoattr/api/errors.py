from typing import Any

from rest_framework.exceptions import ParseError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from cocoattr.base.errors import UserError


def reply(error: Exception, context: dict[str, Any]) -> Response | None:
    """A user's mistake is a 400 whose `detail` says what to do."""
    if isinstance(error, UserError):
        error = ParseError(str(error))
    return exception_handler(error, context)
