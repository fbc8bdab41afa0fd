from django.urls import path

from cocoattr.marketplaces import views

app_name = "marketplaces"
urlpatterns = [
    path("join/<slug:key>/", views.arrive, name="arrive"),
    path("join/done/<str:token>/", views.hand_back, name="hand_back"),
    path("join/team/<str:token>/", views.team_member, name="team"),
    path("join/probe/<str:token>/", views.probe, name="probe"),
]
