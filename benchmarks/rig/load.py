"""A load client light enough to share two cores with the server."""

import http.client
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import urlencode

import numpy as np

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
# The tiles that every simulated worker ticks, of 50.
TICKED = range(0, 50, 5)
WARM_UP_CYCLES = 3
# A connection stays with one gunicorn worker, so a few lasting ones can all land on the same.
REQUESTS_PER_CONNECTION = 20


class Browser:
    """A kept-alive connection to a server on loopback."""

    def __init__(self, port, **headers):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
        self.headers, self.sent = headers, 0

    def request(self, method, path, body=None, headers=None):
        """The response, with its body as `.content`."""
        self.connection.request(method, path, body, {**self.headers, **(headers or {})})
        response = self.connection.getresponse()
        response.content = response.read()
        self.sent += 1
        if self.sent % REQUESTS_PER_CONNECTION == 0:
            self.connection.close()
        return response

    def send(self, method, path, *more):
        response = self.request(method, path, *more)
        if response.status >= 400:
            raise RuntimeError(f"{method} {path}: {response.status} {response.content[:500]}")
        return response

    def get(self, path):
        return self.send("GET", path)

    def post(self, path, fields):
        return self.send("POST", path, urlencode(fields, doseq=True).encode(), FORM)


def our_worker(port, address):
    browser, form = Browser(port), {"yes": list(TICKED)}

    def cycle():
        page = browser.get(address).content
        browser.post(re.search(rb'action="([^"]+)"', page)[1].decode(), form)

    return cycle


@dataclass(frozen=True)
class Result:
    cycles: int  # Those of the warm-up too.
    rate: float
    median: float
    p95: float
    longest: float

    def __str__(self):
        return (
            f"{self.rate:.1f} cycles/s, median {self.median * 1000:.0f} ms, "
            f"p95 {self.p95 * 1000:.0f} ms, longest {self.longest * 1000:.0f} ms"
        )


def run(workers, seconds, most):
    """Call each worker's cycle without a pause, for `seconds` or `most` cycles in all."""

    def warm_up(cycle):
        for _ in range(WARM_UP_CYCLES):
            cycle()

    def work(cycle):
        while (began := time.perf_counter()) < start + seconds and len(times) < most:
            cycle()
            times.append(time.perf_counter() - began)

    times = []
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(warm_up, workers))
        start = time.perf_counter()
        list(pool.map(work, workers))
    rate = len(times) / (time.perf_counter() - start)
    cycles = len(times) + WARM_UP_CYCLES * len(workers)
    return Result(cycles, rate, *np.percentile(times, [50, 95, 100]))
