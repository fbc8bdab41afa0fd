"""The worker's side of both marketplaces, for rehearsing a campaign by hand.

A worker is whoever the cookie names. Pages of the frame's own origin never see it.
"""

import hashlib
import re
from decimal import Decimal
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string

from .mturk_state import Hit, MTurk, RequestError
from .prolific_state import ApiError, Prolific
from .wallet import Wallet

COOKIE = "sandbox_worker"


def mturk_id(name: str) -> str:
    return "A" + hashlib.sha256(name.encode()).hexdigest()[:13].upper()


def prolific_id(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:24]


def frame_url(hit: Hit, **appended: str) -> str:
    return hit.url + ("&" if "?" in hit.url else "?") + urlencode({"hitId": hit.id, **appended})


def _money(cents: int, wallet: Wallet) -> str:
    return f"{Decimal(cents) / 100:.2f} {wallet.currency}"


class Site:
    def __init__(self, turk: MTurk, prolific: Prolific, request: HttpRequest) -> None:
        self.turk, self.prolific, self.request = turk, prolific, request
        self.name = request.COOKIES.get(COOKIE, "worker-1")
        self.worker, self.participant = mturk_id(self.name), prolific_id(self.name)

    def answer(self) -> HttpResponse:
        pages = {
            "GET /": self.home,
            "POST /sign-in": self.sign_in,
            "GET /mturk/preview": self.preview,
            "POST /mturk/accept": self.accept,
            "GET /mturk/work": self.work,
            "POST /mturk/return": self.return_assignment,
            "POST /mturk/externalSubmit": self.external_submit,
            "POST /studies/start": self.start_study,
            "POST /studies/return": self.return_submission,
            "GET /submissions/complete": self.complete,
        }
        page = pages.get(f"{self.request.method} {self.request.path}")
        try:
            return page() if page else self.notice("There is no such page.", status=404)
        except (RequestError, ApiError) as error:
            return self.notice(str(error), status=400)

    def render(self, template: str, status: int = 200, **context: Any) -> HttpResponse:
        html = render_to_string(f"marketplaces/sandbox/{template}.html", context)
        return HttpResponse(html, status=status)

    def notice(self, text: str, status: int = 200) -> HttpResponse:
        framed = self.request.path == "/mturk/externalSubmit"
        return self.render("notice", status, text=text, framed=framed)

    def home(self) -> HttpResponse:
        turk, prolific = self.turk, self.prolific
        submission = prolific.in_hand(self.participant)
        books = (
            ("MTurk", turk.wallet, self.worker),
            ("Prolific", prolific.wallet, self.participant),
        )
        return self.render(
            "home",
            name=self.name,
            hits=[hit for hit in turk.hits.values() if turk.open_to(self.worker, hit)],
            accepted=[
                assignment
                for assignment in turk.undecided.values()
                if (assignment.worker, assignment.status) == (self.worker, "Accepted")
            ],
            studies=[
                (study, _money(study.reward, prolific.wallet))
                for study in prolific.studies.values()
                if prolific.open_to(self.participant, study)
            ],
            study_in_hand=submission and submission.study.url_for(submission),
            earnings=[
                (marketplace, charge.purpose, _money(charge.amount, wallet))
                for marketplace, wallet, worker in books
                for charge in wallet.charges
                if charge.worker == worker
            ],
        )

    def sign_in(self) -> HttpResponse:
        name = self.request.POST.get("name", "")
        if not re.fullmatch(r"[A-Za-z0-9-]{1,40}", name):
            return self.notice("A name is up to 40 letters, digits and hyphens.", status=400)
        response = HttpResponseRedirect("/")
        response.set_cookie(COOKIE, name, samesite="Lax", httponly=True)
        return response

    def preview(self) -> HttpResponse:
        hit = self.turk.hits.get(self.request.GET.get("hit", ""))
        if not hit:
            return self.notice("There is no such HIT.", status=404)
        url = frame_url(hit, assignmentId="ASSIGNMENT_ID_NOT_AVAILABLE")
        return self.render("frame", hit=hit, url=url)

    def accept(self) -> HttpResponse:
        assignment = self.turk.accept(self.request.POST.get("hit", ""), self.worker)
        return HttpResponseRedirect(f"/mturk/work?assignment={assignment.id}")

    def work(self) -> HttpResponse:
        assignment = self.turk.in_hand(self.request.GET.get("assignment", ""), self.worker)
        url = frame_url(
            assignment.hit,
            assignmentId=assignment.id,
            workerId=self.worker,
            turkSubmitTo=f"http://{self.request.headers['Host']}",
        )
        return self.render("frame", hit=assignment.hit, assignment=assignment, url=url)

    def return_assignment(self) -> HttpResponse:
        self.turk.give_back(self.request.POST.get("assignment", ""), self.worker)
        return HttpResponseRedirect("/")

    def external_submit(self) -> HttpResponse:
        # The post comes out of a cross-site frame, so it may carry no cookie. It then counts for
        # whoever holds the assignment.
        form = {name: str(value) for name, value in self.request.POST.items()}
        held = self.turk.assignments.get(form.get("assignmentId", ""))
        anonymous = held and COOKIE not in self.request.COOKIES
        self.turk.submit(form, held.worker if held and anonymous else self.worker)
        return self.notice("Your HIT was submitted.")

    def start_study(self) -> HttpResponse:
        submission = self.prolific.start(self.request.POST.get("study", ""), self.participant)
        return HttpResponseRedirect(submission.study.url_for(submission))

    def return_submission(self) -> HttpResponse:
        self.prolific.give_back(self.participant)
        return HttpResponseRedirect("/")

    def complete(self) -> HttpResponse:
        submission = self.prolific.complete(self.participant, self.request.GET.get("cc", ""))
        return self.notice(f"Your submission is {submission.status.lower()}.")
