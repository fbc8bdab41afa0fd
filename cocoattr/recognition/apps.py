from django.apps import AppConfig


class RecognitionConfig(AppConfig):
    name = "cocoattr.recognition"

    def ready(self) -> None:
        from cocoattr.crowd import kinds
        from cocoattr.recognition.kind import Comparison

        kinds.register(Comparison())
