"""Sends the requests of `writes`, each to the campaign as it was generated.

It runs inside an installation, beside the server, so that it can undo one request and prepare for
the next without being timed.
"""

import json
import re
import sys
import time
from dataclasses import replace
from decimal import Decimal
from functools import partialmethod
from itertools import count
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core import signing
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import Max
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import resolve, reverse
from PIL import Image as Photo
from rest_framework.authtoken.models import Token

from benchmarks.rig import load, tasks
from benchmarks.rig.addresses import Generated
from benchmarks.rig.writes import ONLY_READ, TIMED_WITH_PAGES, WRITES
from cocoattr.catalog import coco_import
from cocoattr.catalog.models import Campaign, Event
from cocoattr.crowd import gold, hits, sittings
from cocoattr.crowd.kinds import Picture
from cocoattr.crowd.models import Sitting
from cocoattr.dashboard import configuration
from cocoattr.jobs.models import Job
from cocoattr.marketplaces import arrivals, launching, pay, team
from cocoattr.marketplaces.adapters.base import Claim
from cocoattr.marketplaces.models import Recruitment
from cocoattr.pipeline import accounts, lifecycle, snapshots
from cocoattr.recognition import comparisons, features, searches, simple_features, training
from cocoattr.recognition.models import PersonalLabel, Search, Wish
from discovery import candidates
from economic.models import Policy
from exhaustive import gold_grids
from tests.dashboard.world import browser_of, routes

CSRF = "c" * 32
# Classifiers learn from so many objects at either size, and then search all of them.
TAUGHT = 2000


def untimed(scene):
    """The routes that may change something and have no row, with the method where it is known."""
    known = {f"{space}:{name}" for space, names in ONLY_READ.items() for name in names.split()}
    timed = {write.route for write in WRITES.values()} | TIMED_WITH_PAGES
    found = []
    for route in routes():
        if route.name.rpartition(":")[2] and {route.name, f":{route.name}"}.isdisjoint(known):
            if route.name.startswith("api:"):
                methods = resolve(scene.path(route.name, scene.ids)).func.actions.keys()
                found += [f"{method.upper()} {route.name}" for method in methods - {"get", "head"}]
            elif route.name not in timed:
                found.append(route.name)
    return sorted(set(found) - {replace(write, about="").name for write in WRITES.values()})


def _filled(value, ids):
    if isinstance(value, list):
        return [_filled(each, ids) for each in value]
    if not isinstance(value, str):
        return value
    return ids[value[1:-1]] if re.fullmatch(r"\{\w+\}", value) else value.format(**ids)


def _set(row, **values):
    """Change the database, and leave the copy that `undo` saves as it is."""
    type(row).objects.filter(pk=row.pk).update(**values)
    return type(row).objects.get(pk=row.pk)


class Scene(Generated):
    def __init__(self, port):
        super().__init__()
        campaign, self.numbers, self.dimensions = self.campaign, count(1), None
        self.browser, self.routes = load.Browser(port), {route.name: route for route in routes()}
        self.recruitment = Recruitment.of(campaign)
        self.other_category = campaign.categories.order_by("id")[1]
        self.its_objects = list(self.other_category.instances.values_list("id", flat=True))
        self.pool = hits.waiting(campaign).values_list("id", flat=True).order_by("id")
        self.pool = self.pool.first(), self.pool.last()
        self.last = {
            name: getattr(campaign, name).aggregate(last=Max("id"))["last"]
            for name in ("attributes", "workers", "batches", "payments", "hits", "jobs")
        }
        self.photo = Path(self.instance.image.path).read_bytes()
        self.kept = [
            *(campaign, self.recruitment, Policy.of(campaign), *self.words[:2]),
            *(self.category, self.other_category, self.instance.image, self.cy, self.report),
            *(self.owner, self.viewer, self.viewer.memberships.get(), self.search),
        ]

    def undo(self):
        campaign = self.campaign
        Campaign.objects.exclude(pk=campaign.pk).delete()
        User.objects.exclude(pk__in=[self.owner.pk, self.viewer.pk]).delete()
        gold.forget(campaign)
        for rows in (campaign.candidates, campaign.searches, PersonalLabel.objects):
            rows.all().delete()
        # The ledger keeps its entries, and so the payments that they are for.
        campaign.payments.filter(id__gt=self.last["payments"], entry=None).delete()
        for name in ("attributes", "workers", "batches", "hits", "jobs"):
            getattr(campaign, name).filter(id__gt=self.last[name]).delete()
        self.words[0].examples.clear()
        for row in self.kept:
            row.save()
        campaign.hits.filter(id__range=self.pool, places=0).update(places=1, withdrawn=False)
        if not self.other_category.instances.exists():
            campaign.instances.filter(id__in=self.its_objects).update(category=self.other_category)

    def path(self, name, ids):
        kind = re.split("[-_]", name.partition(":")[2])[0]
        ids = {"pk": ids.get(f"{kind}_id"), **ids}
        return reverse(name, kwargs={key: ids[key] for key in self.routes[name].arguments})

    def traces(self):
        """Differs once anything has been stored."""
        growing = (Event, Job, Sitting)
        small = (Campaign, User, Token, Search, Wish, PersonalLabel)
        return (
            [model.objects.aggregate(Max("id")) for model in growing],
            [list(model.objects.order_by("pk").values()) for model in small],
            list(self.campaign.snapshots.order_by("pk").values("decisions")),
            # Not their contents: a message of success would pass for work done.
            list(Session.objects.values("pk")),
        )

    def time(self, write):
        self.undo()
        ids = self.ids | {
            "n": next(self.numbers),
            "other_attribute_id": self.words[1].pk,
            "other_category_id": self.other_category.pk,
            "table": SimpleUploadedFile("table", b"id,category\n" * 1000),
            "photo": SimpleUploadedFile("photo.jpg", self.photo),
        }
        ids |= (write.given and getattr(self, write.given)()) or {}
        fields = {name.format(**ids): _filled(value, ids) for name, value in write.fields.items()}
        headers = self._signed_in(write, ids.get("user", self.owner))
        if any(isinstance(value, SimpleUploadedFile) for value in fields.values()):
            body, headers["Content-Type"] = encode_multipart(BOUNDARY, fields), MULTIPART_CONTENT
        elif write.route.startswith("api:"):
            body, headers["Content-Type"] = json.dumps(fields).encode(), "application/json"
        else:
            body = urlencode(ids.get("form", {}) | fields, doseq=True).encode()
            headers |= load.FORM
        address = ids.get("path") or self.path(write.route, ids)
        address += f"?{write.query.format(**ids)}"

        before, started = self.traces(), time.perf_counter()
        response = self.browser.request(write.method, address, body, headers)
        seconds = time.perf_counter() - started

        assert response.status in write.statuses, f"{response.status} {response.content[:200]}"
        assert b"errorlist" not in response.content, "The form was refused."
        assert "/admin/login/" not in response.headers.get("Location", ""), "Not signed in."
        for session in Session.objects.all():
            for _, _, level, text, *_ in json.loads(session.get_decoded().get("_messages", "[]")):
                assert level != messages.ERROR, text
        assert not write.stores or self.traces() != before, "Nothing was stored."
        return seconds

    def _signed_in(self, write, user):
        Session.objects.all().delete()
        key = accounts.new_token(self.owner)
        if write.route.startswith("api:"):
            return {"Authorization": f"Token {key}"}
        cookie = f"csrftoken={CSRF}"
        if user and not write.route.startswith("marketplaces:"):
            cookie += f"; sessionid={browser_of(user).cookies['sessionid'].value}"
        return {"Cookie": cookie, "X-CSRFToken": CSRF}

    # What a row may name as `given`. Each returns any ids that the request needs.

    def stranger(self):
        self.recruiting()
        batch = pay.new_batch(self.recruitment, 10)
        batch.places, batch.external_id = 9, "OPEN"
        batch.save()
        return {"key": batch.key, "hit": batch.external_id, "worker": "ANEW", "batch": batch}

    def regular(self):
        return self.stranger() | {"worker": self.cy.external_id}

    def finished_visit(self):
        batch = self.stranger()["batch"]
        visit = arrivals.admit(arrivals.adapter_for(batch), batch, Claim("ANEW", "V"))
        sittings.end(visit.sitting, Sitting.End.DONE)
        return {"path": visit.sitting.hand_back}

    def team(self):
        _set(self.recruitment, marketplace="team", url="", phase="open")
        _set(self.campaign, marketplace="team")

    def team_link(self):
        self.team()
        self.cy.sittings.filter(ended=None).delete()
        return {"path": urlsplit(team.link(self.cy)).path}

    def probe(self):
        signer = signing.TimestampSigner(salt=launching.PROBE_SALT)
        return {"token": signer.sign(str(self.instance.pk))}

    def signed_out(self):
        return {"user": None}

    def sign_in_link(self):
        return {"user": None, "path": urlsplit(accounts.sign_in_link(self.viewer)).path}

    def as_viewer(self):
        return {"user": self.viewer}

    def colleague(self):
        return dict.fromkeys(["id", "object_id"], accounts.create("colleague").pk)

    def not_launched(self):
        _set(self.recruitment, phase="draft")
        _set(self.campaign, state="draft", started=None)

    def paused(self):
        _set(self.campaign, state="paused")

    def recruiting(self):
        _set(self.recruitment, phase="open")

    def in_discovery(self):
        _set(self.campaign, stage="discovery")

    def imported_draft(self):
        draft = lifecycle.create("draft", self.owner)
        coco_import.import_coco(draft, settings.COCOATTR_HOME / "instances.json")
        return {"campaign_id": draft.pk}

    def settings_form(self):
        kinds = configuration.SettingsForm, configuration.PolicyForm, configuration.TermsForm
        rows = self.campaign, Policy.of(self.campaign), self.recruitment
        parts = [kind(instance=row, editable=True) for kind, row in zip(kinds, rows, strict=True)]
        shown = {field.name: field.value() for part in parts for field in part}
        sent = {name: "" if value is None else value for name, value in shown.items()}
        return {"form": sent | {f"initial-{name}": value for name, value in sent.items()}}

    def candidates(self):
        candidates.suggest(self.campaign, self.category.pk, ["wet", "spotted", "asleep"])
        return {"candidates": list(self.campaign.candidates.values_list("id", flat=True))}

    def rejected_candidates(self):
        ids = self.candidates()
        self.campaign.candidates.update(state="rejected")
        return ids

    def retired(self):
        _set(self.words[0], retired=True)
        _set(self.category, retired=True)

    def proposed_grid(self):
        grid = gold_grids.propose(self.campaign)
        page = gold_grids.page(self.campaign, grid, lambda pk, name="": Picture(pk, "", "", name))
        return {
            "objects": grid.object_ids,
            "attributes": [attribute.pk for attribute in grid.attributes],
            "answers": [[False] * len(grid.attributes)] * len(grid.object_ids),
            "signed": page["grid"],
        }

    def stored_grid(self):
        gold_grids.save_form(self.campaign, {"grid": [self.proposed_grid()["signed"]]})

    def discarded(self):
        _set(self.cy, standing="discarded")

    def reported(self):
        _set(self.report, kind="broken", object=self.instance)

    def _new_payment(self, state):
        payment = self.campaign.payments.get(pk=self.payment.pk)
        payment.pk, payment.number, payment.state = None, next(self.numbers), state
        payment.key, payment.carrier = f"key{payment.number}", payment.visit
        payment.save()
        return {"payment_id": payment.pk}

    payment_to_review = partialmethod(_new_payment, "review")
    payment_in_doubt = partialmethod(_new_payment, "unknown")

    def lost_visit(self):
        self.finished_visit()
        visit = self.campaign.batches.last().visits.get()
        _set(visit.sitting, status="void", pages=8)
        return {"visit_id": _set(visit, state="left").pk}

    def underpaid(self):
        """Every worker is short of the wage, and the page says so."""
        snapshots.ACTIVITY.refresh(_set(self.campaign, hourly_wage=Decimal(20)), at_once=True)

    def decided(self):
        self.campaign.log("Decided something")

    def comparisons(self):
        comparisons.request(self.words[0])

    def photo_classifiers(self):
        """Only features that the server can extract itself describe a photo."""
        self._train(simple_features.extract([Photo.new("RGB", (9, 9))]).shape[1], TAUGHT)
        _set(training.current(self.campaign).feature_set, kind="simple")

    def searching(self):
        self._train(tasks.FEATURES, None)
        search = searches.start(self.campaign, self.owner, self.words[1:3])
        return {"search_id": search.pk, "wish": search.wishes.first().pk}

    def _train(self, dimensions, searched):
        def import_features(most):
            seed_first = self.campaign.instances.order_by("-sheet__seed", "id")[:most]
            ids = list(seed_first.values_list("annotation_id", flat=True))
            vectors = np.random.default_rng(0).standard_normal((len(ids), dimensions), np.float32)
            np.savez("features.npz", id=ids, features=vectors.astype(np.float16))
            features.import_features(self.campaign, Path("features.npz"))
            return self.campaign.feature_sets.last()

        if self.dimensions != dimensions:
            self.dimensions = dimensions
            self.campaign.feature_sets.all().delete()
            import_features(TAUGHT)
            training.train(self.campaign, feature_kind="imported")
            _set(training.current(self.campaign), feature_set=import_features(searched))


def serve(port):
    """Write the untimed routes. Then answer each name on standard input: seconds, or a failure."""
    scene = Scene(port)
    print(json.dumps(untimed(scene)), flush=True)
    for line in sys.stdin:
        try:
            answer = scene.time(WRITES[line.strip()])
        except AssertionError as error:
            answer = str(error)
        print(json.dumps(answer), flush=True)
