"""Signed, expiring addresses for worker pages and their images. Worker pages use no cookies."""

import hashlib
import hmac
import time
from datetime import timedelta

from django.core import signing
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.crypto import salted_hmac

from cocoattr.base import prepared
from cocoattr.crowd.kinds import Picture
from cocoattr.crowd.models import Sitting, Worker

LIFETIME = timedelta(days=3)
DAY = 86_400
SALT = "cocoattr.crowd.sitting"


def work_url(sitting: Sitting) -> str:
    """The path at which this sitting's worker gets page after page."""
    claim = f"{sitting.pk}-{sitting.worker.token_version}"
    return reverse("crowd:work", args=[signing.TimestampSigner(salt=SALT).sign(claim)])


def open_sitting(token: str) -> int | None:
    """The id of the token's sitting, or None if the token is false, too old or revoked."""
    try:
        claim = signing.TimestampSigner(salt=SALT).unsign(token, max_age=LIFETIME)
    except signing.BadSignature:
        return None
    pk, version = map(int, claim.split("-"))
    return pk if _sitting(pk, version) else None


@prepared.query
def _sitting(pk: int, version: int) -> QuerySet:
    return Sitting.objects.filter(pk=pk, worker__token_version=version).values_list("pk")


class Pictures:
    """Image addresses for one worker. They stay the same all day, so the browser can cache them."""

    def __init__(self, worker_id: int, version: int, day: int) -> None:
        self.grant = f"{worker_id}-{version}-{day}"
        self.key = salted_hmac("cocoattr.crowd.picture", self.grant, algorithm="sha256").digest()

    @classmethod
    def today(cls, worker: Worker) -> "Pictures":
        return cls(worker.pk, worker.token_version, int(time.time() // DAY))

    def signature(self, object_id: int) -> str:
        return hashlib.blake2b(b"%d" % object_id, key=self.key, digest_size=12).hexdigest()

    def __call__(self, object_id: int, category: str = "") -> Picture:
        stem = f"/work/picture/{self.grant}/{object_id}-{self.signature(object_id)}"
        return Picture(object_id, f"{stem}/tile", f"{stem}/large", category)


def opens_picture(worker_id: int, version: int, day: int, object_id: int, signature: str) -> bool:
    genuine = Pictures(worker_id, version, day).signature(object_id)
    return (
        hmac.compare_digest(signature.encode(), genuine.encode())
        and time.time() // DAY - day <= LIFETIME.days
        and bool(_worker(worker_id, version))
    )


@prepared.query
def _worker(pk: int, version: int) -> QuerySet:
    return Worker.objects.filter(pk=pk, token_version=version).values_list("pk")
