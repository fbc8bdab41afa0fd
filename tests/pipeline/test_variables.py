import pytest

from tests.services import Installation


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("COCOATTR_TIME_ZONE", "Paris"),
        ("COCOATTR_TICK_SECONDS", "fast"),
        ("COCOATTR_JOB_LEASE_SECONDS", "2m"),
        ("COCOATTR_PUBLIC_URL", "labels.example.org"),
        ("DATABASE_URL", "cocoattr"),
    ],
)
def test_a_mistaken_variable_is_named(tmp_path, name, value):
    ended = Installation(tmp_path, **{name: value}).run("signin", check=False)
    assert ended.returncode and ended.stderr.startswith(f"{name} must be")
