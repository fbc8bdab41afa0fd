"""The product's settings, with all state in a temporary folder."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="cocoattr-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("COCOATTR_")]:
    if "ENDPOINT" not in _name and not _name.startswith("COCOATTR_TEST_"):
        del os.environ[_name]
os.environ.update(
    COCOATTR_HOME=_home,
    DATABASE_URL=os.environ.get("COCOATTR_TEST_DATABASE_URL", ""),
    REDIS_URL="",
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_EC2_METADATA_DISABLED="true",
    # Playwright's synchronous API keeps an event loop running in the test's thread.
    DJANGO_ALLOW_ASYNC_UNSAFE="true",
)

from cocoattr.settings import *  # noqa: E402, F403
from cocoattr.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, so that threads and the live server get connections of their own.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
