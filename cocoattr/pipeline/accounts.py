"""Researchers' accounts: signing in by link, API tokens, and who belongs to a campaign."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from rest_framework.authtoken.models import Token

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign, Membership
from cocoattr.crowd import workers

FIRST_NAME = "researcher"


class _LinkTokens(PasswordResetTokenGenerator):
    """A token dies at its user's next sign-in, or after `PASSWORD_RESET_TIMEOUT`."""

    key_salt = "cocoattr.pipeline.accounts"

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        last = user.last_login.timestamp() if user.last_login else ""
        return f"{user.pk} {user.password} {last} {timestamp}"


def sign_in_link(user: User) -> str:
    token = _LinkTokens().make_token(user)
    return settings.PUBLIC_URL + reverse("dashboard:sign_in", args=[user.pk, token])


def holder_of_link(user_id: int, token: str) -> User | None:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    return user if _LinkTokens().check_token(user, token) else None


def use_link(user: User) -> bool:
    """Spend the links of a user whom `holder_of_link` gave. Of two racing uses, one succeeds."""
    unused = User.objects.filter(pk=user.pk, last_login=user.last_login)
    return bool(unused.update(last_login=timezone.now()))


def first_researcher() -> User:
    """The oldest superuser. If there is none, one is made, with no password."""
    if user := User.objects.filter(is_superuser=True, is_active=True).order_by("id").first():
        return user
    name, number = FIRST_NAME, 1
    while User.objects.filter(username__iexact=name).exists():
        name = f"{FIRST_NAME}{(number := number + 1)}"
    return create(name, superuser=True)


def create(name: str, *, superuser: bool = False) -> User:
    user = User(username=name.strip(), is_staff=True, is_superuser=superuser)
    user.set_unusable_password()
    if User.objects.filter(username__iexact=user.username).exists():
        raise UserError(f'There is already an account named "{user.username}".')
    try:
        user.full_clean()
    except ValidationError as error:
        raise UserError(" ".join(error.messages)) from None
    user.save()
    return user


def named(name: str) -> User:
    if user := User.objects.filter(username=name.strip(), is_active=True).first():
        return user
    raise UserError(f'There is no account named "{name}". Check the spelling, or make a new one.')


@transaction.atomic
def new_token(user: User) -> str:
    """A key for the API. It replaces the user's last one."""
    Token.objects.filter(user=user).delete()
    return Token.objects.create(user=user).key


def worker_id(user: User) -> str:
    """The id that a researcher has among a campaign's workers, once they do pages themselves."""
    return f"researcher-{user.pk}"


def _is_unclaimed(user: User) -> bool:
    """Whether a link is still the only way into the account, and none has been used."""
    has_token = Token.objects.filter(user=user).exists()
    return not (user.last_login or user.is_superuser or user.has_usable_password() or has_token)


@transaction.atomic
def add_member(
    campaign: Campaign, name: str, role: str, user: Any, *, new_account: bool
) -> tuple[Membership, str]:
    """Let a colleague in. Only a new account comes with a sign-in link: it opens all of theirs."""
    colleague = create(name) if new_account else named(name)
    if campaign.memberships.filter(user=colleague).exists():
        raise UserError(f"{colleague} is a member already.")
    member = campaign.memberships.create(user=colleague, role=role)
    campaign.log(f"Added {colleague} as {role}", user)
    if _is_unclaimed(colleague) and _strangers_may_hold_a_link(colleague, campaign):
        # Links are signed with the password field, and this fills it with new random text.
        colleague.set_unusable_password()
        colleague.save(update_fields=["password"])
        campaign.log(f"Ended the unused sign-in links of {colleague}. An administrator makes more.")
    return member, sign_in_link(colleague) if new_account else ""


def _strangers_may_hold_a_link(colleague: User, campaign: Campaign) -> bool:
    """Whether someone who does not own this campaign owns another of the colleague's."""
    owners = Membership.objects.filter(role=Membership.Role.OWNER, user__is_superuser=False)
    elsewhere = owners.filter(campaign__memberships__user=colleague).exclude(user=colleague)
    return elsewhere.exclude(user__in=owners.filter(campaign=campaign).values("user")).exists()


def fresh_link(member: Membership, user: Any) -> str:
    """Another link for a colleague, unless it would open more than `user` already can."""
    colleague = member.user
    elsewhere = colleague.memberships.exclude(campaign__in=Campaign.objects.owned_by(user))
    if not user.is_superuser and (elsewhere.exists() or not _is_unclaimed(colleague)):
        raise UserError(f"Only the installation's administrator can make a link for {colleague}.")
    member.campaign.log(f"Made a sign-in link for {colleague}", user)
    return sign_in_link(colleague)


@transaction.atomic
def set_role(member: Membership, role: str | None, user: Any) -> None:
    """Change a member's role. None removes them."""
    campaign = Campaign.objects.select_for_update(no_key=True).get(pk=member.campaign_id)
    owners = campaign.memberships.filter(role=Membership.Role.OWNER)
    if role != Membership.Role.OWNER and list(owners) == [member]:
        raise UserError("A campaign needs an owner. Make someone else an owner first.")
    if role != Membership.Role.OWNER:
        # The link from "decide myself" would let them go on settling labels.
        for worker in campaign.workers.filter(external_id=worker_id(member.user), revoked=False):
            workers.revoke(worker, user)
    if role is None:
        member.delete()
        campaign.log(f"Removed {member.user} from the members", user)
    else:
        member.role = role
        member.save(update_fields=["role"])
        campaign.log(f"Made {member.user} {role}", user)
