import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.deployment import busy

PEOPLE, PAGES = 20, 5


def test_the_embedded_server_serves_twenty_workers_at_once(installation):
    links = installation.call("tests.deployment.test_many_workers:set_up")
    server, acknowledged, together = installation.serve(), {}, threading.Barrier(PEOPLE)

    def work(link):
        options = {"follow_redirects": True, "trust_env": False, "timeout": 60}
        with httpx.Client(base_url=server.url, **options) as client:
            together.wait(60)
            address = client.get(link).raise_for_status().url
            for _ in range(PAGES):
                page = client.get(address).raise_for_status().text
                action = re.search(r'action="([^"]+/(\d+)/)submit"', page)
                tile = re.search(r'src="(/work/picture/[^"]+)"', page)[1]
                form = {"yes": busy.true_positions(page)}
                client.get(tile).raise_for_status()
                client.post(f"{action[1]}draft", data=form).raise_for_status()
                client.post(f"{action[1]}submit", data=form).raise_for_status()
                acknowledged[action[2]] = form["yes"]

    with ThreadPoolExecutor(PEOPLE) as pool:
        list(pool.map(work, links))
    assert len(acknowledged) == PEOPLE * PAGES
    busy.check(installation.call("tests.deployment.busy:audit"), acknowledged)
    assert not re.search("locked|Traceback", server.log.read_text())


def set_up():
    """Runs inside the installation. Sixty grids wait, for three workers each."""
    from cocoattr.catalog.models import Campaign
    from cocoattr.pipeline import lifecycle
    from exhaustive import planning

    links = busy.set_up(120, PEOPLE)
    campaign = Campaign.objects.get()
    lifecycle.configure(campaign, strategy="exhaustive", grid_objects=2)
    planning.advance(campaign)
    return links
