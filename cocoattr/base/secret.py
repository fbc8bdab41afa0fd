"""The signing key that an installation generates for itself."""

import os
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def generated_key(home: Path) -> str:
    path = home / "secret-key"
    if not path.exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=home) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            # Linking is atomic, so processes that start together all read the winner's key.
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
