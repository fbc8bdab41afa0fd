"""A busy campaign in a separate installation: set up and audited inside it, worked over HTTP."""

import re
import threading
import time
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np

NAME = "busy"


def set_up(objects, people):
    """Runs inside the installation. Returns each person's link, without the site's address."""
    from django.conf import settings

    from cocoattr.marketplaces import team
    from cocoattr.pipeline import lifecycle
    from tests import cast

    campaign = cast.make_campaign(
        Path.cwd(), objects, 8, name=NAME, strategy="distance", questions=3, page_size=10
    )
    lifecycle.launch(campaign)
    links = [team.link(team.invite(campaign, f"person {i}")) for i in range(people)]
    return [link.removeprefix(settings.PUBLIC_URL) for link in links]


def audit():
    """Runs inside the installation: each stored page's ticks, and what fails to add up."""
    from cocoattr.catalog.models import Campaign
    from cocoattr.crowd import counting, sheets

    campaign = Campaign.objects.get(name=NAME)
    stored = campaign.assignments.exclude(submitted=None)
    votes = [batch.votes for batch in sheets.stream(campaign)]
    voted = [np.unique(np.column_stack(v.columns[:3]), axis=0) for v in votes]
    return {
        "stage": campaign.stage,
        "ticks": {page.pk: np.flatnonzero(page.answers == 1).tolist() for page in stored},
        "double_votes": sum(map(len, votes)) - sum(map(len, voted)),
        "votes": sum(map(len, votes)),
        "answers": len(counting.cast(counting.counted(campaign))),
        "pages_tallied": sum(campaign.workers.values_list("pages", flat=True)),
        "pages_counted": stored.filter(state="counted").count(),
        "differences": counting.rebuild(campaign, repair=False),
    }


def check(audited, acknowledged):
    """Every acknowledged answer is there exactly once, and labels follow from the votes."""
    assert {pk: audited["ticks"].get(pk) for pk in acknowledged} == acknowledged
    assert audited["double_votes"] == audited["differences"] == 0
    assert audited["votes"] == audited["answers"] > 0
    assert audited["pages_tallied"] == audited["pages_counted"]


def true_positions(page):
    """The ticks of a careful worker, by the pattern of `cast.truth`."""
    objects = np.array(re.findall(r'data-object="(\d+)"', page), int)
    words = np.array(re.findall(r"</kbd>word (\d+)", page), int)
    if not len(words):
        words = np.full(len(objects), int(re.search(r"word (\d+)", page)[1]))
    return np.flatnonzero((objects.repeat(len(words) // len(objects)) + words) % 3 == 0).tolist()


class Crowd:
    """People who keep working through outages, and now and then submit twice or out of order."""

    def __init__(self, site, links, pause=0.15):
        self.site, self.pause = site, pause
        self.acknowledged, self.problems = {}, []
        self.over = threading.Event()
        self.finished = [False] * len(links)
        self.threads = [
            threading.Thread(target=self._until_over, args=pair, daemon=True)
            for pair in enumerate(links)
        ]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.over.set()
        for thread in self.threads:
            thread.join()

    def _insist(self, client, method, address, **options):
        while not self.over.is_set():
            try:
                response = client.request(method, address, **options)
                if response.status_code < 500:
                    return response
            except httpx.TransportError:
                pass
            time.sleep(0.2)
        raise InterruptedError

    def _until_over(self, number, link):
        with suppress(InterruptedError):
            self._person(number, link)

    def _person(self, number, link):
        rng, sent = np.random.default_rng(number), []
        options = {"follow_redirects": True, "trust_env": False, "timeout": 60}
        with httpx.Client(base_url=self.site, **options) as client:
            address = self._insist(client, "POST", link).url
            while not self.over.wait(self.pause):
                page = self._insist(client, "GET", address).text
                self.finished[number] = "All done" in page
                if not (action := re.search(r'action="([^"]+/(\d+)/submit)"', page)):
                    continue
                tile = re.search(r'src="(/work/picture/[^"]+)"', page)[1]
                if self._insist(client, "GET", tile).status_code != 200:
                    self.problems.append(tile)
                yes = true_positions(page)
                reply = self._insist(client, "POST", action[1], data={"yes": yes})
                if reply.status_code != 200:
                    self.problems.append(reply.text)
                    continue
                self.acknowledged[action[2]] = yes
                sent.append(action[1])
                if rng.random() < 0.3:
                    self._insist(client, "POST", sent[rng.integers(len(sent))], data={"yes": [0]})
