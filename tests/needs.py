"""What some tests need beyond Python. They skip without it, except in CI, where they fail."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def lacking(reason):
    if os.environ.get("COCOATTR_TEST_EVERYTHING"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared(relative=""):
    """A path under ../shared, the public data that is not part of this repository."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        lacking(f"needs ../shared/{relative}")
    return path


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return shutil.which(name) or (debian and str(debian[-1])) or lacking(f"needs {name} on PATH")


def module(name):
    if importlib.util.find_spec(name) is None:
        lacking(f"needs the Python package {name}")
