"""Code that speaks to each database in its own way, on the one that tests do not default to."""

import os
import subprocess
import sys

from tests import needs

FILES = ["tests/base/test_bulk.py", "tests/base/test_prepared.py", "tests/economic/test_repeats.py"]


def test_the_same_tests_pass_on_postgresql(postgres):
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env["COCOATTR_TEST_DATABASE_URL"] = postgres.new_database()
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *FILES]
    done = subprocess.run(command, env=env, cwd=needs.ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:]
