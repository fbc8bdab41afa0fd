"""A launched campaign, and workers who come to it over HTTP as a browser would."""

from decimal import Decimal
from urllib.parse import urlsplit

from django.urls import resolve

from cocoattr.catalog.models import Campaign
from cocoattr.crowd import handout, tokens
from cocoattr.crowd.models import Assignment, Sitting
from cocoattr.marketplaces import budget, cycle, ledger, recruiting, team
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import lifecycle, stages
from cocoattr.simulation import market_crowd
from tests import cast


def careless(slots):
    return 1 - cast.truth(slots)


def made_up(market, number):
    """Someone who types ids of their own into the newest HIT's address."""
    hit, worker = market.listed[-1], f"AMADEUP{number}"
    url = f"{hit.url}?hitId={hit.id}&assignmentId=X{number}&workerId={worker}"
    return Visitor(market, worker, url, careless)


class Market:
    """By default a page has one object, so there are `objects` pages with three places each."""

    def __init__(self, make_campaign, sandbox, client, marketplace, **options):
        self.sandbox, self.client, self.name = sandbox, client, marketplace
        terms = {"sitting_minutes": 4, "open_places": 3}
        terms |= {name: options.pop(name) for name in Recruitment.EDITABLE if name in options}
        pilot, launched = options.pop("pilot", False), options.pop("launched", True)
        defaults = {"objects": 20, "grid_objects": 1, "strategy": "exhaustive"}
        defaults["budget"] = Decimal(100)
        self.campaign = make_campaign(marketplace=marketplace, **defaults | options)
        if self.campaign.quiz:
            cast.make_gold(self.campaign, "quiz")
        Recruitment.objects.update_or_create(campaign=self.campaign, defaults=terms)
        if launched:
            lifecycle.launch(self.campaign)
            if not pilot:
                Recruitment.objects.update(phase="open", pilot_cap=None)
            stages.advance(self.campaign)

    @property
    def state(self):
        return getattr(self.sandbox, self.name)

    @property
    def wallet(self):
        return self.state.wallet

    @property
    def listed(self):
        """The sandbox's HITs or studies."""
        return list((self.state.hits if self.name == "mturk" else self.state.studies).values())

    @property
    def on_offer(self):
        if self.name == "mturk":
            return sum(hit.available(self.sandbox.clock()) for hit in self.listed)
        return sum(study.free for study in self.listed if study.state == "ACTIVE")

    @property
    def recruitment(self):
        return Recruitment.of(self.campaign)

    @property
    def counted(self):
        return self.campaign.assignments.filter(state="counted").exclude(kind="quiz").count()

    def tick(self, times=1):
        for _ in range(times):
            cycle.run(Campaign.objects.get(pk=self.campaign.pk))
            if self.name != "team":
                room = budget.room(Recruitment.of(Campaign.objects.get(pk=self.campaign.pk)))
                assert room.left >= 0

    def visitor(self, name, answer=cast.truth):
        """Someone who has taken a place, or None if none is open to them."""
        if self.name == "team":
            known = self.campaign.workers.filter(name=name).first()
            worker = known or team.invite(self.campaign, name)
            return Visitor(self, worker.external_id, team.link(worker), answer)
        worker = market_crowd.marketplace_id(self.campaign, name)
        url = market_crowd.take_place(self.sandbox, self.campaign, worker)
        return url and Visitor(self, worker, url, answer)

    def visit(self, name, answer=cast.truth):
        """One whole visit, after a tick has opened places."""
        self.tick()
        visitor = self.visitor(name, answer)
        visitor.arrive().work().finish()
        return visitor

    def wind_up(self):
        """Stop, settle, and check that both sets of books agree."""
        recruiting.stop(self.campaign)
        self.tick(3)
        if self.name != "team":
            assert not self.on_offer
            assert ledger.spent(self.campaign) == self.wallet.spent


class Visitor:
    def __init__(self, market, external_id, url, answer):
        self.market, self.id, self.answer = market, external_id, answer
        self.url = urlsplit(url)._replace(scheme="", netloc="").geturl()

    @property
    def worker(self):
        return self.market.campaign.workers.get(external_id=self.id)

    @property
    def sitting(self):
        return Sitting.objects.get(pk=self.sitting_id)

    @property
    def earned(self):
        """Cents that the sandbox has paid them, by purpose, in order."""
        charges = self.market.wallet.charges
        return [(charge.purpose, charge.amount) for charge in charges if charge.worker == self.id]

    def arrive(self):
        response = self.market.client.get(self.url)
        if response.status_code == 200:
            response = self.market.client.post(self.url)
        assert response.status_code == 302, response.text
        self.page = response.url
        self.sitting_id = tokens.open_sitting(resolve(self.page).kwargs["token"])
        return self

    def work(self, pages=100, seconds=None):
        for _ in range(pages):
            _, assignment = handout.current(self.sitting_id)
            if assignment is None:
                break
            if seconds:
                Assignment.objects.filter(pk=assignment.pk).update(seconds=seconds)
            form = cast.ticks(self.answer(assignment.slots))
            if not len(assignment.slots):  # Discovery, or a comparison of pairs.
                form = {"left": "furry"} | {f"pair{at}": "left" for at in range(50)}
            response = self.market.client.post(f"{self.page}{assignment.pk}/submit", form)
            assert response.status_code == 200, response.text
        return self

    def last_page(self):
        """The hand-back page, after any lull has been waited out."""
        Sitting.objects.filter(pk=self.sitting_id).update(patience=0)
        return self.market.client.get(self.page, follow=True)

    def finish(self):
        if self.market.name != "team":
            way = self.last_page().context["way"]
            if way.fields:
                self.market.state.submit(way.fields, self.id)
            else:
                self.market.state.complete(self.id, way.code)
        return self

    def submit_anyway(self):
        """Submit on the marketplace without coming through our last page."""
        if self.market.name == "mturk":
            self.market.state.submit({"assignmentId": self.assignment, "x": "y"}, self.id)
        else:
            self.market.state.complete(self.id, "")

    def give_back(self):
        if self.market.name == "mturk":
            self.market.state.give_back(self.assignment, self.id)
        else:
            self.market.state.give_back(self.id)

    @property
    def assignment(self):
        return self.url.split("assignmentId=")[1].split("&")[0]
