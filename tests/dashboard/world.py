"""A campaign with one of everything, and every address that the URL conf has for it."""

import re
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse
from rest_framework.test import APIClient

from cocoattr.catalog import vocabulary
from cocoattr.crowd.models import Worker
from cocoattr.jobs.settling import settle
from cocoattr.marketplaces.models import Batch, LedgerEntry, Payment, Visit
from cocoattr.pipeline import accounts, attribute_examples, lifecycle, snapshots, transfers
from cocoattr.recognition.models import Search
from discovery import candidates
from tests import cast

MARKUP = "<script>window.ran=1</script>"
AWKWARD = [MARKUP, "=1+1", 'a,"b"', '\'><img src=x onerror="window.ran=1">']
# Pages that need a query string, and other views of a page.
QUERIES = {
    "dashboard:labels": [
        "",
        "?attribute={attribute_id}",
        "?attribute={attribute_id}&confidence=high",
    ],
    "dashboard:change": [
        "?action=add_attribute",
        "?action=retire_attribute&ids={attribute_id}",
        "?action=redefine_category&ids={category_id}&name=kitten&price=1",
    ],
    "dashboard:launch": ["", "?target_recall=0.9"],
    "api:object-list": ["", "?attribute={attribute_id}&least_confidence=0.5"],
    "api:forecast-target": ["?recall=0.9"],
    "api:forecast-objects": ["?count=10"],
}


def researcher(name, campaign=None, role="owner"):
    user = User.objects.create_user(name, password="correct horse", is_staff=True)
    if campaign:
        campaign.memberships.create(user=user, role=role)
    return user


def browser_of(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def api_of(user):
    return APIClient(HTTP_AUTHORIZATION=f"Token {accounts.new_token(user)}")


def at(campaign, name, *arguments):
    return reverse(f"dashboard:{name}", args=[campaign.pk, *arguments])


def told(response):
    """The messages on the page that a followed post ended on."""
    return " ".join(map(str, response.context["messages"]))


@dataclass(frozen=True)
class Route:
    name: str
    pattern: str
    arguments: tuple


def routes(resolver=None, namespace="", pattern="/", arguments=()):
    for entry in (resolver or get_resolver()).url_patterns:
        here = (pattern + str(entry.pattern), (*arguments, *entry.pattern.regex.groupindex))
        if isinstance(entry, URLResolver):
            yield from routes(entry, f"{entry.namespace}:" if entry.namespace else namespace, *here)
        else:
            yield Route(f"{namespace}{entry.name or ''}", *here)


def careless(slots):
    return 1 - cast.truth(slots)


class World:
    """Ann and Bob label well, and Cy gets everything wrong. `size` multiplies all but the words."""

    def __init__(self, folder, size=1, names=AWKWARD, **settings):
        self.campaign = campaign = cast.make_campaign(
            folder, 20 * size, 2, **{"strategy": "exhaustive", "flag_evidence": 10, **settings}
        )
        self.owner = researcher(f"owner{campaign.pk}", campaign)
        self.viewer = researcher(f"viewer{campaign.pk}", campaign, "viewer")
        self.words = vocabulary.add_attributes(campaign, [vocabulary.Entry(n, n, n) for n in names])
        self.category = campaign.categories.first()
        self.category.name = self.category.supercategory = names[0]
        self.category.save()
        lifecycle.configure(campaign, self.owner, name=f"{names[0]} {campaign.pk}")
        candidates.suggest(campaign, self.category.pk, [*names, *(f"w{i}" for i in range(size))])
        cast.make_gold(campaign, "hidden")
        lifecycle.start(campaign, self.owner)
        settle(campaign)
        people = [cast.Person(campaign, "Ann"), cast.Person(campaign, "Bob")]
        people.append(cast.Person(campaign, names[0], careless))
        for _ in range(size):
            page = people[0].take()
            people[0].submit(page, comment=[names[0]])
        cast.work_until_idle(campaign, people)
        self.ann, self.bob, self.cy = (Worker.objects.get(pk=p.worker.pk) for p in people)
        self.instance = campaign.instances.filter(category=self.category).first()
        attribute_examples.choose(self.words[0], [self.instance.pk])
        self.export = transfers.start_export(campaign, "csv")
        settle(campaign)
        about = {"worker": self.ann, "assignment_id": page.pk, "object": self.instance}
        for number in range(size):
            self.report = campaign.reports.create(kind="broken", **about)
            self._owe(cast.Person(campaign, f"{names[1]} {number}").worker)
        self.search = Search.objects.create(campaign=campaign, user=self.owner)
        snapshots.refresh(campaign)

    def _owe(self, worker):
        price = {"campaign": self.campaign, "cents": 200, "fee_cents": 40, "currency": "USD"}
        terms = {"minutes": 1, "quiz_cents": 0, "quiz_tries": 1, "quiz_reserve": 0, "places": 1}
        batch = Batch.objects.create(real_money=False, **price, **terms)
        self.visit = Visit.objects.create(batch=batch, worker=worker, state="submitted")
        owed = {"worker": worker, "purpose": "reward", **price}
        self.payment = Payment.objects.create(
            visit=self.visit, carrier=self.visit, state="review", **owed
        )
        LedgerEntry.objects.create(batch=batch, real_money=False, total_cents=240, **owed)

    @property
    def ids(self):
        """A value for every argument of every address. A new kind of id must be added here."""
        return {
            "campaign_id": self.campaign.pk,
            "attribute_id": self.words[0].pk,
            "category_id": self.category.pk,
            "export_id": self.export.pk,
            "job_id": self.export.pk,
            "member_id": self.viewer.memberships.get().pk,
            "object_id": self.instance.pk,
            "payment_id": self.payment.pk,
            "report_id": self.report.pk,
            "search_id": self.search.pk,
            "visit_id": self.visit.pk,
            "worker_id": self.cy.pk,
            "content_type_id": ContentType.objects.get_for_model(User).pk,
            "user_id": self.owner.pk,
            "id": self.owner.pk,
            "app_label": "auth",
            "grid": 1,
            "size": "tile",
            # What someone who has no link can only guess.
            **dict.fromkeys(["token", "key", "assignment_id", "version", "day"], 1),
            "signature": "0" * 24,
        }

    def addresses(self, *namespaces, **other_ids):
        """(route, address) for each named route in these namespaces."""
        ids = self.ids | other_ids
        for route in routes():
            namespace, _, name = route.name.rpartition(":")
            if name and namespace in namespaces:
                ids["pk"] = ids.get(re.split("[-_]", name)[0] + "_id")
                ids["pk"] = ids["attribute_id"] if name.startswith("meaning") else ids["pk"]
                path = reverse(route.name, kwargs={key: ids[key] for key in route.arguments})
                for query in QUERIES.get(route.name, [""]):
                    yield route, path + query.format(**ids)
