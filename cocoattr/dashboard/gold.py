"""Making gold by filling in the workers' grid."""

from django import forms
from django.contrib import messages
from django.http import JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from cocoattr.base.errors import UserError
from cocoattr.catalog.models import Campaign
from cocoattr.crowd.models import Gold
from cocoattr.dashboard.pages import Request, campaign_view, cleaned, go, owner_view, page
from cocoattr.dashboard.pictures import pictures_of
from cocoattr.pipeline import gold_records
from exhaustive import gold_grids


class Wanted(forms.Form):
    pool = forms.ChoiceField(choices=Gold.Pool.choices, required=False)
    turn = forms.IntegerField(min_value=0, max_value=10_000, required=False)


@campaign_view
def gold(request: Request, campaign: Campaign) -> HttpResponseBase:
    counts, grids = gold_grids.counts(campaign), gold_records.grids(campaign)
    corrections = campaign.gold.filter(grid=0).count()
    return page(request, "gold.html", "Gold", counts=counts, grids=grids, corrections=corrections)


@owner_view
def make(request: Request, campaign: Campaign) -> HttpResponseBase:
    listing = reverse("dashboard:gold", args=[campaign.pk])
    if request.method == "POST":
        try:
            gold_grids.save_form(campaign, dict(request.POST.lists()), request.user)
        except UserError as error:
            return JsonResponse({"error": str(error)}, status=400)
        messages.success(request, "Saved as gold.")
        return JsonResponse({"next": listing})
    wanted = cleaned(Wanted(request.GET))
    turn = wanted["turn"] or 0
    grid = gold_grids.propose(campaign, wanted["pool"], turn)
    context = gold_grids.page(campaign, grid, pictures_of(campaign))
    return render(request, "dashboard/gold_grid.html", context | {"back": listing, "turn": turn})


@campaign_view
@require_POST
def forget(request: Request, campaign: Campaign, grid: int) -> HttpResponseBase:
    gold_records.forget(campaign, grid, request.user)
    return go(campaign, "gold")
