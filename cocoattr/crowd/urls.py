from django.urls import path, re_path

from cocoattr.crowd import views

app_name = "crowd"
urlpatterns = [
    re_path(
        r"^picture/(?P<worker_id>[0-9]{1,12})-(?P<version>[0-9]{1,9})-(?P<day>[0-9]{1,9})/"
        r"(?P<object_id>[0-9]{1,12})-(?P<signature>[0-9a-f]{24})/(?P<size>tile|large)$",
        views.picture,
        name="picture",
    ),
    path("<str:token>/", views.work, name="work"),
    path("<str:token>/ahead", views.ahead, name="ahead"),
    path("<str:token>/<int:assignment_id>/draft", views.draft, name="draft"),
    path("<str:token>/<int:assignment_id>/submit", views.submit, name="submit"),
    path("<str:token>/<int:assignment_id>/result", views.result, name="result"),
]
