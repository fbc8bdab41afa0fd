from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from cocoattr.jobs.views import healthz

urlpatterns = [
    path("work/", include("cocoattr.crowd.urls")),
    path("", include("cocoattr.marketplaces.urls")),
    path("api/", include("cocoattr.api.urls")),
    path("", include("cocoattr.dashboard.urls")),
    path("healthz", healthz, name="healthz"),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]
