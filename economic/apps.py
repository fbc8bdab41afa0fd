from django.apps import AppConfig


class EconomicConfig(AppConfig):
    name = "economic"

    def ready(self) -> None:
        from cocoattr.crowd import kinds
        from economic.kind import Tiles

        kinds.register(Tiles())
