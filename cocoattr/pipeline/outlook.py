"""The stage's own settings."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.jobs import queue
from economic.models import Policy


@transaction.atomic
def configure(campaign: Campaign, user: Any = None, **choices: Any) -> None:
    """Change any of `Policy.EDITABLE`. The stage follows at its next tick."""
    if unknown := choices.keys() - set(Policy.EDITABLE):
        raise UserError(f"These are not settings: {', '.join(sorted(unknown))}.")
    policy = Policy.of(campaign)
    changed = {name: new for name, new in choices.items() if getattr(policy, name) != new}
    if not changed:
        return
    for name, value in changed.items():
        setattr(policy, name, value)
    try:
        policy.full_clean()
    except ValidationError as error:
        problems = (f"{name}: {' '.join(texts)}" for name, texts in error.message_dict.items())
        raise UserError(" ".join(problems)) from None
    policy.save(update_fields=list(changed))
    campaign.log("Set " + ", ".join(f"{name} to {new}" for name, new in changed.items()), user)
    queue.wake(campaign)
