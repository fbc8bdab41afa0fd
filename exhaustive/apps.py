from django.apps import AppConfig


class ExhaustiveConfig(AppConfig):
    name = "exhaustive"

    def ready(self) -> None:
        from cocoattr.crowd import kinds
        from exhaustive.kind import Grid
        from exhaustive.quiz import Quiz

        kinds.register(Grid())
        kinds.register(Quiz())
