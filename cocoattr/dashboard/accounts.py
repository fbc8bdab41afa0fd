"""Signing in by link, and a researcher's own password and API token."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from rest_framework.authtoken.models import Token

from cocoattr.dashboard.pages import Request, go, page, researcher_view
from cocoattr.pipeline import access, accounts

CAME_BY_LINK = "came_by_link"


@never_cache
def sign_in(request: HttpRequest, user_id: int, token: str) -> HttpResponseBase:
    user = accounts.holder_of_link(user_id, token)
    # Mail and chat programs open links to preview them, which would spend this one.
    if user and request.method != "POST" and not _is_local():
        return page(request, "sign_in.html", "Sign in", holder=user)
    if user and accounts.use_link(user):
        auth.login(request, user, "django.contrib.auth.backends.ModelBackend")
        request.session[CAME_BY_LINK] = True
    elif request.user.pk != user_id:
        return page(request, "sign_in.html", "This link no longer works", status=403)
    theirs = access.campaigns_of(request.user)[:2]
    return go(theirs[0], "overview") if len(theirs) == 1 else redirect("dashboard:home")


def _is_local() -> bool:
    host = urlsplit(settings.PUBLIC_URL).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@researcher_view
def account(request: Request) -> HttpResponseBase:
    # A link is how someone who forgot their password gets back in.
    knows_it = request.user.has_usable_password() and not request.session.get(CAME_BY_LINK)
    kind = PasswordChangeForm if knows_it else SetPasswordForm
    form = kind(request.user, request.POST if request.method == "POST" else None)
    form.fields["new_password1"].help_text = "At least 8 characters, and not a common password."
    form.fields["new_password2"].help_text = ""
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        request.session.pop(CAME_BY_LINK, None)
        messages.success(request, f"Your password is set. Your user name is {request.user}.")
        return redirect("dashboard:home")
    token = Token.objects.filter(user=request.user).first()
    fresh_key = request.session.pop("fresh_key", "")
    return page(request, "account.html", "Your account", form=form, token=token, key=fresh_key)


@researcher_view
@require_POST
def token(request: Request) -> HttpResponseBase:
    if request.POST.get("do") == "delete":
        Token.objects.filter(user=request.user).delete()
        messages.success(request, "Your API token no longer works.")
    else:
        request.session["fresh_key"] = accounts.new_token(request.user)
    return redirect("dashboard:account")
