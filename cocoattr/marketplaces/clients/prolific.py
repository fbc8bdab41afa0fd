"""Prolific's REST API."""

import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Any

from cocoattr.marketplaces.clients import TIMEOUT_SECONDS, reading
from cocoattr.marketplaces.endpoints import Endpoint
from cocoattr.marketplaces.errors import Busy, Missing, Refused, Unanswered

PAGE_SIZE = 100


@cache
def http_client(endpoint: Endpoint) -> Any:
    import httpx

    base_url = f"{endpoint.url}/api/v1/"
    return httpx.Client(base_url=base_url, timeout=TIMEOUT_SECONDS, trust_env=not endpoint.local)


def api_token() -> str:
    token = os.environ.get("PROLIFIC_TOKEN", "").strip()
    if not re.fullmatch("[!-~]+", token):
        raise Refused("Prolific needs an API token in PROLIFIC_TOKEN, with no quotes or spaces.")
    return token


class ProlificClient:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    def write(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        import httpx

        # The real token is never shown to a local sandbox.
        token = "sandbox" if self.endpoint.local else api_token()
        try:
            response = http_client(self.endpoint).request(
                method, path, json=body, params=query, headers={"Authorization": f"Token {token}"}
            )
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise Busy(f"Prolific did not answer at {self.endpoint.url}.") from None
        except httpx.HTTPError:
            raise Unanswered("Prolific's reply did not arrive.") from None
        status = response.status_code
        if not response.is_success:
            kind = {404: Missing, 429: Busy}.get(status, Unanswered if status >= 500 else Refused)
            raise kind(f"Prolific: {_detail(response).replace(token, '…')[:300]}")
        try:
            return response.json() if response.content else None
        except ValueError:
            raise Unanswered("Prolific's reply was not JSON.") from None

    def read(self, path: str, **query: Any) -> Any:
        return reading(lambda: self.write("GET", path, **query))

    def rows(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Every row of a list that pages by offset."""
        seen = 0
        while True:
            page = self.read(path, limit=PAGE_SIZE, offset=seen, **query)
            yield from page["results"]
            seen += len(page["results"])
            if not page["results"] or seen >= page.get("meta", {}).get("count", 0):
                return

    def submissions(self, study: str) -> Iterator[dict[str, Any]]:
        """Every submission to a study. Asking for a page past the end would be a 404."""
        for number in count(1):
            page = self.read(
                "submissions/", study=study, ordering="started_at", page=number, page_size=PAGE_SIZE
            )
            yield from page["results"]
            if not ((page.get("_links") or {}).get("next") or {}).get("href"):
                return


def _detail(response: Any) -> str:
    """Errors come wrapped in `error`, or bare, or as `message` and `detail`."""
    try:
        body = response.json()
        error = body.get("error", body)
        return str(error.get("detail") or error.get("message") or error["title"])
    except (ValueError, AttributeError, KeyError):
        return f"HTTP {response.status_code}"
