from django.contrib.admin.views.decorators import staff_member_required
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView
from rest_framework.routers import SimpleRouter

from cocoattr.api import (
    campaigns,
    forecasts,
    gold,
    labels,
    members,
    money,
    transfers,
    vocabulary,
    words,
    workers,
)
from cocoattr.api.schema import DrawnOnce

top = SimpleRouter(use_regex_path=False)
top.register("campaigns", campaigns.Campaigns, "campaigns")
top.register("campaigns", campaigns.OneCampaign, "campaign")

within = SimpleRouter(use_regex_path=False)
within.register("members", members.Members, "member")
within.register("events", campaigns.Events, "event")
within.register("imports", transfers.Imports, "import")
within.register("exports", transfers.Exports, "export")
within.register("jobs", transfers.Jobs, "job")
within.register("categories", vocabulary.Categories, "category")
within.register("attributes", vocabulary.Attributes, "attribute")
within.register("changes", vocabulary.Changes, "change")
within.register("words", words.Words, "word")
within.register("gold", gold.GoldGrids, "gold")
within.register("forecast", forecasts.Forecasts, "forecast")
within.register("objects", labels.Objects, "object")
within.register("workers", workers.Workers, "worker")
within.register("reports", workers.Reports, "report")
within.register("money", money.Money, "money")
within.register("ledger", money.Ledger, "ledger")
within.register("batches", money.Batches, "batch")
within.register("payments", money.Payments, "payment")

campaign = [
    path("objects/", labels.Objects.as_view({"get": "browse"}), name="object-list"),
    *within.urls,
    path("", include("cocoattr.api.recognition_urls")),
]
docs = SpectacularSwaggerView.as_view(url_name="api:schema")

app_name = "api"
urlpatterns = [
    path("", RedirectView.as_view(pattern_name="api:docs"), name="root"),
    path("docs/", staff_member_required(docs), name="docs"),
    path("schema/", SpectacularJSONAPIView.as_view(generator_class=DrawnOnce), name="schema"),
    *top.urls,
    path("campaigns/<int:campaign_id>/", include(campaign)),
]
