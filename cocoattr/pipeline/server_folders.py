"""Who may name a path on the server. Whoever can, can read the photos under it."""

import os
from pathlib import Path
from typing import Any

from django.conf import settings

from cocoattr.base.errors import UserError


def shared() -> list[Path]:
    return [Path(os.path.realpath(folder)) for folder in settings.SHARED_FOLDERS]


def allowed(user: Any, path: str) -> str:
    """The path, if it is open to this user: any for a superuser, else one in a shared folder.

    The refusal is the same whether or not the path exists.
    """
    if not path or user.is_superuser:
        return path
    real, home = Path(os.path.realpath(path)), settings.COCOATTR_HOME
    # The installation's own folder holds every campaign's crops and uploads.
    private = real.is_relative_to(home) or home.is_relative_to(real)
    if not private and any(real.is_relative_to(folder) for folder in shared()):
        return str(real)
    folders = ", ".join(map(str, shared())) or "there are none yet"
    raise UserError(
        f"You can name only a shared folder ({folders}). Ask whoever runs the server to put the "
        "photos in one, by setting COCOATTR_SHARED_FOLDERS."
    )
