from django.urls import path

from cocoattr.dashboard import recognition, recognition_search

urlpatterns = [
    path("classifiers/", recognition.classifiers, name="classifiers"),
    path("classifiers/chart.png", recognition.chart, name="classifiers_chart"),
    path("classifiers/describe/", recognition.describe, name="describe"),
    path("search/", recognition_search.search, name="search"),
    path("search/meanings/<int:attribute_id>/", recognition_search.meaning, name="meaning"),
]
