"""Which address a marketplace is at, and whether its money is real."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings

from cocoattr.base.errors import UserError

AMAZON_SANDBOX = "https://mturk-requester-sandbox.us-east-1.amazonaws.com"
NAMED = {
    "mturk": {
        "sandbox": AMAZON_SANDBOX,
        "production": "https://mturk-requester.us-east-1.amazonaws.com",
    },
    "prolific": {"production": "https://api.prolific.com"},
}
WORKER_SITES = {"mturk": "https://www.mturk.com", "prolific": "https://app.prolific.com"}


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


@dataclass(frozen=True)
class Endpoint:
    marketplace: str
    url: str

    @property
    def local(self) -> bool:
        return is_loopback(self.url)

    @property
    def real_money(self) -> bool:
        """An address that we do not know to be a sandbox is taken to be real."""
        return bool(self.url) and not self.local and self.url != AMAZON_SANDBOX

    @property
    def worker_site(self) -> str:
        """Where finished workers are sent. It never comes from a worker's own request."""
        if self.local:
            # Another host name than ours, so that a rehearsal's frame is cross-site too.
            return self.url.replace("//127.0.0.1", "//localhost")
        if self.url == AMAZON_SANDBOX:
            return "https://workersandbox.mturk.com"
        return WORKER_SITES.get(self.marketplace, "")

    def __str__(self) -> str:
        if not self.url:
            return "your own team"
        if self.real_money:
            return f"{self.url}, with real money"
        return f"the {'local' if self.local else 'Amazon'} sandbox, with no real money"


def configured(marketplace: str) -> Endpoint:
    """The endpoint that a launch would use. A launched campaign keeps the one it started with."""
    if marketplace not in NAMED:
        return Endpoint(marketplace, "")
    name = f"{marketplace.upper()}_ENDPOINT"
    known = {"local": settings.SANDBOX_ENDPOINT, **NAMED[marketplace]}
    value = getattr(settings, name).strip()
    url = known.get(value.lower(), value).rstrip("/").removesuffix("/api/v1")
    if not (url.startswith("https://") or (url.startswith("http://") and is_loopback(url))):
        raise UserError(
            f"COCOATTR_{name} must be {', '.join(known)}, an HTTPS address, or an address on this "
            "machine."
        )
    if "@" in url:
        raise UserError(f"Take the password out of COCOATTR_{name}: the address is shown on pages.")
    return Endpoint(marketplace, url)
