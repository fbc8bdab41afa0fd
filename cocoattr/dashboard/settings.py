"""Settings of the researchers' pages."""

import os

# Server folders that every researcher may import from. A superuser may name any folder.
SHARED_FOLDERS = [
    folder for folder in os.environ.get("COCOATTR_SHARED_FOLDERS", "").split(os.pathsep) if folder
]

# How long a sign-in link lasts.
PASSWORD_RESET_TIMEOUT = 3 * 24 * 3600
# Messages can hold sign-in links, which must not rest in a cookie.
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

UNFOLD = {
    "SITE_TITLE": "cocoattr",
    "SITE_HEADER": "cocoattr",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/crowd/icon.svg"}],
    "STYLES": ["/static/dashboard/dashboard.css"],
    "COLORS": {
        "primary": {
            "50": "#eef2ff",
            "100": "#e0e7ff",
            "200": "#c7d2fe",
            "300": "#a5b4fc",
            "400": "#818cf8",
            "500": "#7c83f7",
            "600": "#4f46e5",
            "700": "#4338ca",
            "800": "#3730a3",
            "900": "#312e81",
            "950": "#1e1b4b",
        }
    },
}
