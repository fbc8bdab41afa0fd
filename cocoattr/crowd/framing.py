"""What every worker page needs in order to run in another site's frame."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt

View = Callable[..., HttpResponse]


def framed(view: View, *, posts_elsewhere: bool = False) -> View:
    """A frame may get no cookies, so a token in the address stands in for login and CSRF check."""
    policy = "default-src 'self'; base-uri 'none'"
    if not posts_elsewhere:
        policy += "; form-action 'self'"

    @csrf_exempt
    @xframe_options_exempt
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        response["Cache-Control"] = "no-store"
        response["Content-Security-Policy"] = policy
        return response

    return guarded
