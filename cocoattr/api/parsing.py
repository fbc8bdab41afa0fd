from typing import Any

from rest_framework.parsers import JSONParser

from cocoattr.base import json_files


class StrictJSON(JSONParser):
    """Refuses what would fail later on, such as endless nesting or half a Unicode character."""

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        return json_files.decode(stream.read(), Any, "The request")
