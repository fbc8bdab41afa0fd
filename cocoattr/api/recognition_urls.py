from rest_framework.routers import SimpleRouter

from cocoattr.api import recognition, recognition_search

router = SimpleRouter(use_regex_path=False)
router.register("classifiers", recognition.Classifiers, "classifiers")
router.register("comparisons", recognition.Comparisons, "comparison")
router.register("descriptions", recognition.Descriptions, "description")
router.register("searches", recognition_search.Searches, "search")
router.register("meanings", recognition_search.Meanings, "meaning")
urlpatterns = router.urls
