"""The sandbox as a WSGI application, and a server for it on loopback."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpRequest, HttpResponse

from . import mturk_api, prolific_api
from .clock import Clock
from .faults import Fault, Faults
from .mturk_state import MTurk
from .prolific_state import Prolific
from .site import Site


class Sandbox:
    """Both marketplaces. Hold `lock` to touch their state while the server runs."""

    def __init__(self, faults: Faults | None = None) -> None:
        self.clock = Clock()
        self.faults = faults or Faults()
        self.mturk = MTurk(self.clock)
        self.prolific = Prolific(self.clock)
        self.lock = threading.RLock()
        self.url = ""
        self.calls: Counter[str] = Counter()
        # Called after each API call has taken effect and before its reply is sent.
        self.observers: list[Callable[[str, HttpRequest, HttpResponse], None]] = []

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        request = WSGIRequest(environ)
        with self.lock:
            self.mturk.pass_time()
            self.prolific.pass_time()
            if "X-Amz-Target" in request.headers:
                response = self._call(mturk_api, self.mturk, request)
            elif request.path.startswith(prolific_api.PREFIX):
                response = self._call(prolific_api, self.prolific, request)
            else:
                response = Site(self.mturk, self.prolific, request).answer()
        cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
        status = f"{response.status_code} {response.reason_phrase}"
        start_response(status, [*response.items(), *cookies])
        return [response.content]

    def _call(self, api: Any, state: MTurk | Prolific, request: HttpRequest) -> HttpResponse:
        name = api.operation_name(request)
        self.calls[name] += 1
        fault = self.faults.draw(name)
        if fault in (Fault.THROTTLE, Fault.ERROR):
            _ = request.body  # closing with a body unread would reset the connection
            return api.failure(fault)
        response = api.answer(state, request)
        for observer in self.observers:
            observer(name, request, response)
        if fault == Fault.LOST_REPLY:
            raise ConnectionAbortedError  # wsgiref hangs up without a word
        return response


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 64


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, *args: Any) -> None:
        pass


@contextmanager
def running(sandbox: Sandbox, port: int = 0) -> Iterator[Sandbox]:
    """Serve on 127.0.0.1 from a thread, at `sandbox.url`. Port 0 takes any free one."""
    with make_server("127.0.0.1", port, sandbox, _Server, _QuietHandler) as server:
        sandbox.url = f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=[0.02], daemon=True)
        thread.start()
        try:
            yield sandbox
        finally:
            server.shutdown()
