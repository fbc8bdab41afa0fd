from importlib.util import find_spec

from django.urls import include, path

campaign = []
if find_spec("cocoattr.api.recognition_urls"):
    campaign.append(path("", include("cocoattr.api.recognition_urls")))

app_name = "api"
urlpatterns = [path("campaigns/<int:campaign_id>/", include(campaign))]
