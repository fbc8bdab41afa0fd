"""Settings for `gunicorn --config python:cocoattr.gunicorn`. Its options override them."""

import gc
import os
from typing import Any

wsgi_app = "cocoattr.wsgi"
workers = min(os.cpu_count() or 1, 8)
# Threads keep a slow upload or download from holding up a whole process.
threads = 4
keepalive = 30
preload_app = True


def on_starting(server: Any) -> None:
    from django.db import connection
    from django.urls import reverse

    from cocoattr.base import home

    home.prepare()
    connection.close()
    # Import every view before forking, and keep the garbage collector from walking them again.
    reverse("healthz")
    gc.freeze()
