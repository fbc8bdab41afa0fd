from django.apps import AppConfig


class DiscoveryConfig(AppConfig):
    name = "discovery"

    def ready(self) -> None:
        from cocoattr.crowd import kinds
        from discovery.kind import Comparison

        kinds.register(Comparison())
