from importlib.util import find_spec

from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from cocoattr.jobs.views import healthz

urlpatterns = [
    path(prefix, include(f"cocoattr.{app}.urls"))
    for prefix, app in [
        ("work/", "crowd"),
        ("", "marketplaces"),
        ("api/", "api"),
        ("", "dashboard"),
    ]
    if find_spec(f"cocoattr.{app}.urls")
] + [
    path("healthz", healthz, name="healthz"),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]
