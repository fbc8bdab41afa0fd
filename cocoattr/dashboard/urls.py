from importlib.util import find_spec

from django.urls import include, path

from cocoattr.dashboard import accounts, pictures
from cocoattr.dashboard.pages import campaign_view, page, researcher_view

campaign = [
    path("", campaign_view(lambda r, c: page(r, "base.html", "Overview")), name="overview"),
    path("objects/<int:object_id>/<slug:size>.webp", pictures.crop, name="crop"),
]
if find_spec("cocoattr.dashboard.recognition_urls"):
    campaign.append(path("", include("cocoattr.dashboard.recognition_urls")))

app_name = "dashboard"
urlpatterns = [
    path("signin/<int:user_id>/<slug:token>/", accounts.sign_in, name="sign_in"),
    path("admin/", researcher_view(lambda r: page(r, "base.html", "Campaigns")), name="home"),
    path("admin/account/", accounts.account, name="account"),
    path("admin/account/token/", accounts.token, name="token"),
    path("admin/campaigns/<int:campaign_id>/", include(campaign)),
]
