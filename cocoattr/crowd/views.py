"""The worker's pages. They may run in another site's frame, so they rely on tokens alone."""

from functools import wraps
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from cocoattr.base.errors import UserError
from cocoattr.catalog import crops
from cocoattr.crowd import handout, kinds, notices, rate, submissions, tokens
from cocoattr.crowd.framing import View, framed
from cocoattr.crowd.models import Assignment

LONGEST_DRAFT = 20_000


def sitting_view(view: View) -> View:
    """Swap the token for its sitting's id, and turn a mistake into a message for the page."""

    @wraps(view)
    def checked(request: HttpRequest, token: str, **arguments: Any) -> HttpResponse:
        sitting_id = tokens.open_sitting(token)
        try:
            if sitting_id is None:
                return _refuse(request, notices.BAD_LINK, 403)
            if rate.exceeded(sitting_id):
                return _refuse(request, notices.TOO_FAST, 429)
            return view(request, token, sitting_id, **arguments)
        except UserError as error:
            return JsonResponse({"error": str(error)}, status=400)

    return framed(checked)


def _refuse(request: HttpRequest, notice: notices.Notice, status: int) -> HttpResponse:
    if request.method == "POST":
        return JsonResponse({"error": notice.text}, status=status)
    return render(request, "crowd/notice.html", {"notice": notice}, status=status)


@require_GET
@sitting_view
def work(request: HttpRequest, token: str, sitting_id: int) -> HttpResponse:
    sitting, assignment = handout.current(sitting_id)
    if sitting.ended and sitting.hand_back:
        return redirect(sitting.hand_back)
    context = {"campaign": sitting.worker.campaign, "tally": notices.tally(sitting)}
    if assignment is None:
        return render(request, "crowd/notice.html", {**context, "notice": notices.why(sitting)})
    kind = kinds.registry[assignment.kind]
    page = kind.context(assignment, tokens.Pictures.today(sitting.worker))
    context |= {"assignment": assignment, "is_quiz": kind.is_quiz, "here": request.path}
    return render(request, kind.template, context | page)


@require_POST
@sitting_view
def submit(request: HttpRequest, token: str, sitting_id: int, assignment_id: int) -> HttpResponse:
    assignment = submissions.submit(sitting_id, assignment_id, dict(request.POST.lists()))
    if assignment.passed is not None:
        return JsonResponse({"next": reverse("crowd:result", args=[token, assignment_id])})
    # A fresh token each time, so that a sitting outlives any one of them.
    return JsonResponse({"next": tokens.work_url(assignment.sitting)})


@require_POST
@sitting_view
def draft(request: HttpRequest, token: str, sitting_id: int, assignment_id: int) -> HttpResponse:
    text = urlencode(list(request.POST.lists()), doseq=True)
    if len(text) > LONGEST_DRAFT:
        raise UserError("That is too much text to keep.")
    submissions.save_draft(sitting_id, assignment_id, text)
    return HttpResponse(status=204)


@require_POST
@sitting_view
def ahead(request: HttpRequest, token: str, sitting_id: int) -> HttpResponse:
    assignment = handout.hold_next(sitting_id)
    if assignment is None:
        return JsonResponse({"images": []})
    picture = tokens.Pictures.today(assignment.worker)
    kind = kinds.registry[assignment.kind]
    shown = kind.objects(assignment.hit, assignment.slots)
    return JsonResponse({"images": [getattr(picture(pk), kind.picture_size) for pk in shown]})


@require_GET
@sitting_view
def result(request: HttpRequest, token: str, sitting_id: int, assignment_id: int) -> HttpResponse:
    graded = Assignment.objects.filter(sitting=sitting_id, passed__isnull=False)
    assignment = get_object_or_404(graded, pk=assignment_id)
    feedback = kinds.quiz().feedback(assignment, tokens.Pictures.today(assignment.worker))
    context = {"campaign": assignment.campaign, "next": reverse("crowd:work", args=[token])}
    return render(request, "crowd/quiz_result.html", context | feedback)


@require_GET
def picture(request: HttpRequest, size: str, signature: str, **ids: str) -> HttpResponse:
    numbers = {name: int(value) for name, value in ids.items()}
    if not tokens.opens_picture(signature=signature, **numbers):
        raise Http404
    try:
        content = crops.crop_bytes(numbers["object_id"], size)
    except crops.PhotoUnavailable:
        raise Http404 from None
    headers = {"Cache-Control": f"private, max-age={tokens.DAY}, immutable"}
    return HttpResponse(content, content_type=crops.CONTENT_TYPE, headers=headers)
