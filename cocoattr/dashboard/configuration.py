"""The pages for a campaign's settings and members."""

from copy import copy
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from cocoattr.catalog.models import Campaign, Membership
from cocoattr.dashboard.pages import (
    Request,
    campaign_view,
    chosen,
    errors_on,
    go,
    page,
    posted,
    show_link,
)
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import access, accounts, lifecycle, outlook, terms
from economic.models import Policy

# A setting that is in none of these appears under "Pages and other settings".
GROUPS = {
    "Campaign": ["name", "marketplace", "currency", "instructions"],
    "Target and budget": [
        *("target_recall", "target_precision", "hourly_wage", "budget", "budget_hours"),
        "shortfall",
    ],
    "Offer on the marketplace": list(Recruitment.EDITABLE),
    "Strategy": [
        *("strategy", "votes_needed", "most_votes", "questions", "hybrid", "researcher_decides"),
    ],
    "Seed": ["seed", "seed_share", "seed_budget_share", "seed_floor", "seed_cap"],
    "Checking workers": [
        *("quiz", "hidden_gold", "quiz_recall", "quiz_precision", "quiz_attempts", "flag_evidence"),
    ],
}


class ChangesForm(forms.ModelForm):
    """Gives only what was edited, so that a page left open undoes nobody else's change."""

    def __init__(self, *data: Any, editable: bool, **options: Any) -> None:
        super().__init__(*data, **options)
        for field in self.fields.values():
            field.show_hidden_initial, field.disabled = True, not editable

    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}


SettingsForm = forms.modelform_factory(Campaign, ChangesForm, lifecycle.SETTINGS)
PolicyForm = forms.modelform_factory(Policy, ChangesForm, Policy.EDITABLE)
TermsForm = forms.modelform_factory(Recruitment, ChangesForm, Recruitment.EDITABLE)


@campaign_view
def settings(request: Request, campaign: Campaign) -> HttpResponseBase:
    def form(kind: Any, instance: Any) -> ChangesForm:
        return posted(request, kind, instance=instance, editable=request.is_owner)

    main = form(SettingsForm, copy(campaign))
    parts: dict[ChangesForm, Any] = {main: lifecycle.configure}
    parts[form(PolicyForm, Policy.of(campaign))] = outlook.configure
    if campaign.marketplace != Campaign.Marketplace.TEAM:
        parts[form(TermsForm, Recruitment.of(campaign))] = terms.change
    for name in lifecycle.FIXED_ONCE_STARTED if campaign.started else ():
        main.fields[name].disabled = True
    if main.is_bound and not any(part.errors for part in parts):
        with errors_on(main), transaction.atomic():
            for part, save in parts.items():
                save(copy(campaign), request.user, **part.changes())
            messages.success(request, "Saved.")
            return go(campaign, "settings")
    fields = {field.name: field for part in parts for field in part}
    sections = {
        title: [fields.pop(name) for name in names if name in fields]
        for title, names in GROUPS.items()
    }
    sections["Pages and other settings"] = list(fields.values())
    failed = any(part.errors for part in parts)
    return page(request, "settings.html", "Settings", form=main, sections=sections, failed=failed)


class NewMember(forms.Form):
    name = forms.CharField(label="User name", max_length=150)
    role = forms.ChoiceField(
        choices=Membership.Role.choices,
        initial=Membership.Role.VIEWER,
        help_text="A viewer sees and downloads. An owner also changes things and spends money.",
    )
    new_account = forms.BooleanField(
        label="They have no account here yet", required=False, initial=True
    )


@campaign_view
def members(request: Request, campaign: Campaign) -> HttpResponseBase:
    form = posted(request, NewMember)
    if form.is_valid():
        with errors_on(form):
            added, link = accounts.add_member(campaign, user=request.user, **form.cleaned_data)
            if link:
                _hand_over(request, added, link)
            return go(campaign, "members")
    rows = campaign.memberships.select_related("user").order_by("id")
    return page(request, "members.html", "Members", form=form, members=rows)


@campaign_view
@require_POST
def member(request: Request, campaign: Campaign, member_id: int) -> HttpResponseBase:
    found = get_object_or_404(campaign.memberships, pk=member_id)
    role = chosen(request, {role: role for role in [*Membership.Role.values, "remove", "link"]})
    if role == "link":
        _hand_over(request, found, accounts.fresh_link(found, request.user))
    else:
        accounts.set_role(found, None if role == "remove" else role, request.user)
    still_in = access.campaigns_of(request.user).filter(pk=campaign.pk).exists()
    return go(campaign, "members") if still_in else redirect("dashboard:home")


def _hand_over(request: Request, member: Membership, link: str) -> None:
    show_link(request, f"Send {member.user} this link. It signs them in once, within 3 days.", link)
