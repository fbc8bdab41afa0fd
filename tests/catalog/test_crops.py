import errno
import io
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.db import connection
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools import mask as coco_mask

from cocoattr.catalog import crops, drawing, masks
from cocoattr.catalog.models import Campaign, Object
from tests import needs
from tests.catalog.files import annotation, paint, photo_entry, run, write


@pytest.fixture
def store(settings, tmp_path):
    def use(**crops_storage):
        settings.STORAGES = {**settings.STORAGES, "crops": crops_storage}

    local = settings.STORAGES["crops"]
    use(**{**local, "OPTIONS": {**local["OPTIONS"], "location": tmp_path / "crops"}})
    return use


@pytest.fixture
def imported(db, store, tmp_path):
    def one(name="a.png", **fields):
        if not (tmp_path / name).exists():
            paint(tmp_path / name)
        file = write(tmp_path, images=[photo_entry(1, name)], annotations=[annotation(**fields)])
        run("import_coco", file, "--images", tmp_path)
        return Object.objects.get().pk

    return one


def large(object_id):
    """The large crop, which shows the whole 200 x 160 photo at four times its size."""
    picture = Image.open(io.BytesIO(crops.crop_bytes(object_id, "large")))
    assert picture.size == (800, 640)
    return np.array(picture.convert("RGB"), int)


@pytest.mark.parametrize("background", ["black", "white"])
def test_the_outline_shows_on_dark_and_light_photos(imported, tmp_path, background):
    paint(tmp_path / "a.png", background)
    across_left_edge = large(imported())[320, 190:205].mean(axis=1)
    assert across_left_edge[6:10].min() > 215
    assert across_left_edge[5] < 110 and across_left_edge[10] < 110


def test_each_part_of_a_polygon_is_outlined_and_not_its_box(imported):
    parts = [[50, 40, 70, 40, 70, 60, 50, 60], [130, 100, 150, 100, 150, 120, 130, 120]]
    white = large(imported(segmentation=parts)).min(axis=2) > 200
    assert white[200, 195:205].any() and white[440, 515:525].any()
    assert not white[400:, :400].any()


@pytest.mark.parametrize(
    "broken",
    [[[1, 2, 3]], [["x"] * 6], "mask", {"counts": "oooo", "size": [160, 200]}, {"counts": [5]}],
)
def test_a_malformed_mask_is_drawn_as_its_box(imported, broken):
    assert large(imported(segmentation=broken))[320, 198].min() > 200


@given(arrays(bool, (9, 13)).filter(np.any))
def test_both_run_length_forms_agree_with_pycocotools(mask):
    packed = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
    x, y, width, height = coco_mask.toBbox(packed)
    for counts in (packed["counts"].decode(), np.diff([0, *changes, mask.size]).tolist()):
        rle, whole = {"size": [9, 13], "counts": counts}, (0, 0, 13, 9)
        assert (masks.window_mask(rle, whole, (13, 9), whole, (13, 9)) == mask).all()
        assert masks.bounds(rle) == (x, y, x + width, y + height)


@pytest.mark.parametrize(
    ("name", "mode", "colour", "expected"),
    [
        ("a.jpg", "L", 90, (90, 90, 90)),
        ("a.jpg", "CMYK", (0, 255, 255, 0), (255, 0, 0)),
        ("a.png", "RGBA", (255, 0, 0, 0), (128, 128, 128)),
        ("a.png", "I;16", 90 * 256, (90, 90, 90)),
        ("a.png", "P", (0, 0, 255), (0, 0, 255)),
    ],
)
def test_photos_of_any_mode_keep_their_colour(imported, tmp_path, name, mode, colour, expected):
    Image.new(mode, (200, 160), colour).save(tmp_path / name)
    assert np.abs(large(imported(name))[320, 400] - expected).max() < 12


@pytest.mark.parametrize(
    ("name", "stored", "orientation"),
    [
        ("a.jpg", Image.Transpose.ROTATE_90, 6),
        ("a.jpg", Image.Transpose.ROTATE_180, 3),
        ("a.jpg", None, 6),
        ("a.tiff", Image.Transpose.ROTATE_90, 6),
    ],
)
def test_a_photo_is_turned_as_the_annotation_describes(
    imported, tmp_path, name, stored, orientation
):
    photo, exif = Image.new("RGB", (200, 160)), Image.Exif()
    photo.paste("red", (0, 0, 40, 30))
    exif[274] = orientation
    (photo.transpose(stored) if stored else photo).save(tmp_path / name, exif=exif)
    assert large(imported(name))[50, 50, 0] > 200


def test_a_plain_crop_is_the_bare_box(imported):
    ((_, crop),) = crops.plain_crops([imported()])
    assert (crop.size, crop.getcolors()) == ((100, 80), [(8000, (0, 0, 128))])


def test_any_fifty_real_tiles_are_under_700_kb(db, store):
    folder = needs.shared("data/coco")
    file = folder / "annotations/instances_val2017.json"
    run("import_coco", file, "--images", folder, "--categories", "paper")
    ids = Object.objects.order_by("id").values_list("id", flat=True)[::4]
    assert max(len(crops.crop_bytes(pk, "tile")) for pk in ids) * 50 < 700_000


def test_a_crop_is_rendered_once_and_again_only_if_its_file_is_cut_short(
    imported, tmp_path, monkeypatch
):
    pk, renders, draw = imported(), [], drawing.outlined_crop
    monkeypatch.setattr(drawing, "outlined_crop", lambda *a: renders.append(a) or draw(*a))
    assert (crops.render_ahead([pk]), crops.render_ahead([pk])) == (1, 0)
    data = crops.crop_bytes(pk, "tile")
    assert len(renders) == 1
    (stored,) = (tmp_path / "crops").rglob("*.webp")
    stored.write_bytes(data[:100])
    assert crops.crop_bytes(pk, "tile") == data == stored.read_bytes()


def test_crops_are_still_served_when_the_disk_is_full(imported, tmp_path, monkeypatch):
    def fill_up(file, chunk_size=None):
        yield file.read(50)
        raise OSError(errno.ENOSPC, "No space left on device")

    pk = imported()
    with monkeypatch.context() as full:
        full.setattr(ContentFile, "chunks", fill_up)
        assert crops.render_ahead([pk]) == 0
        assert large(pk)[320, 198].min() > 200
    assert crops.render_ahead([pk]) == 1


@pytest.mark.django_db(transaction=True)
def test_concurrent_renders_all_get_the_whole_crop(imported, tmp_path):
    pk = imported()

    def fetch(_):
        try:
            return crops.crop_bytes(pk, "large")
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        (data,) = set(pool.map(fetch, range(12)))
    assert [file.read_bytes() for file in (tmp_path / "crops").rglob("*.webp")] == [data]


def test_a_photo_that_has_gone_is_taken_off_the_pages(imported, tmp_path):
    pk = imported()
    (tmp_path / "a.png").unlink()
    with pytest.raises(crops.PhotoUnavailable):
        crops.crop_bytes(pk, "tile")
    assert not Object.objects.askable(Campaign.objects.get()).exists()


def test_a_withdrawn_photo_is_not_served_from_the_cache(imported):
    crops.crop_bytes(pk := imported(), "tile")
    Campaign.objects.get().images.update(status="withdrawn")
    with pytest.raises(crops.PhotoUnavailable):
        crops.crop_bytes(pk, "tile")


def test_crops_can_be_kept_in_s3(imported, store, tmp_path):
    needs.module("storages")
    bucket = {}

    class Bucket(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_PUT(self):
            bucket[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
            self.reply(200, b"")

        def do_GET(self):
            self.reply(200 if self.path in bucket else 404, bucket.get(self.path, b""))

        do_HEAD = do_GET

        def reply(self, status, body):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        options = {"bucket_name": "crops", "endpoint_url": f"http://127.0.0.1:{server.server_port}"}
        store(BACKEND="storages.backends.s3.S3Storage", OPTIONS=options)
        try:
            assert crops.render_ahead([pk := imported()]) == 1
            (tmp_path / "a.png").unlink()
            assert [crops.crop_bytes(pk, "tile")] == list(bucket.values())
        finally:
            server.shutdown()
