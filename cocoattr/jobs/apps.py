from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class JobsConfig(AppConfig):
    name = "cocoattr.jobs"

    def ready(self) -> None:
        # Each app registers its jobs and duties in its `jobs` module.
        autodiscover_modules("jobs")
