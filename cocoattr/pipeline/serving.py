"""The embedded server: the site and the tick in one process."""

import os
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from cocoattr.base.errors import UserError
from cocoattr.jobs import embedded

THREADS = 8
EVERY_ADDRESS = {"0.0.0.0", "::"}


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"Cannot listen on {host} port {port}: {cause}. Try --port.") from None
    build_links_for(host, listener.getsockname()[1])
    return listener


def build_links_for(host: str, port: int) -> None:
    """Take this as the public address, unless one is set."""
    if not os.environ.get("COCOATTR_PUBLIC_URL"):
        name = socket.gethostname() if host in EVERY_ADDRESS else host
        name = f"[{name}]" if ":" in name else name
        settings.PUBLIC_URL = f"http://{name}:{port}"
        settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, name]


def serve(listener: socket.socket, ready: Callable[[], None]) -> None:
    """Serve until interrupted."""
    from waitress import create_server

    from cocoattr.wsgi import application

    server: Any = create_server(
        application,
        sockets=[listener],
        threads=THREADS,
        connection_limit=500,
        max_request_body_size=settings.LARGEST_UPLOAD,
        # Django reads the proxy's header itself, and only when the public address is HTTPS.
        clear_untrusted_proxy_headers=urlsplit(settings.PUBLIC_URL).scheme != "https",
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    stop = embedded.start()
    ready()
    try:
        server.run()
    finally:
        stop.set()
