from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from rest_framework.exceptions import ParseError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from cocoattr.base.errors import UserError


def reply(error: Exception, context: dict[str, Any]) -> Response | None:
    """A user's mistake is a 400 whose `detail` says what to do."""
    if isinstance(error, UserError):
        error = ParseError(str(error))
    elif isinstance(error, RequestDataTooBig):
        megabytes = (settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0) / 2**20
        error = ParseError(f"The request is over {megabytes:g} MB, the limit.")
    return exception_handler(error, context)
