"""The tick without beat: threads inside the web server."""

import logging
import threading

from django.conf import settings
from django.db import close_old_connections, connection

from cocoattr.jobs import tasks

log = logging.getLogger(__name__)


def start() -> threading.Event:
    """Tick until the returned event is set. Long jobs get threads of their own."""
    stop = threading.Event()
    for long in (False, True, True):
        threading.Thread(target=_loop, args=(long, stop), daemon=True, name="tick").start()
    return stop


def _loop(long: bool, stop: threading.Event) -> None:
    while not stop.is_set():
        sent = 0
        try:
            close_old_connections()
            if long:
                # One at a time, so that the other thread can take the next.
                sent = tasks.send(long=True, most=1)
            else:
                tasks.tick(long=False)
        except Exception:
            log.exception("The tick failed and will be tried again")
        if not sent:
            stop.wait(settings.TICK_SECONDS / 2)
    connection.close()
