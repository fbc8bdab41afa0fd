"""Settings. All come from the environment and are described in docs/configuration.md."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ
from django.utils.functional import lazy

from cocoattr.api.settings import *  # noqa: F403
from cocoattr.base.secret import generated_key
from cocoattr.dashboard.settings import *  # noqa: F403
from cocoattr.marketplaces.settings import *  # noqa: F403
from cocoattr.recognition.settings import *  # noqa: F403

env = environ.Env()


def _variable(name: str, default: str, wanted: str, parse: Callable[[str], Any]) -> Any:
    """What `parse` makes of it. If that fails or is false, the program ends, saying why."""
    try:
        if value := parse(env.str(name, "") or default):
            return value
    except (ValueError, LookupError, OSError):
        pass
    raise SystemExit(f"{name} must be {wanted}.")


def _positive(name: str, default: int, kind: type = float) -> Any:
    wanted = f"a number above 0, such as {default}"
    return _variable(name, str(default), wanted, lambda text: kind(text) > 0 and kind(text))


PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

COCOATTR_HOME = Path(env.str("COCOATTR_HOME", "cocoattr-data")).expanduser().resolve()
DEBUG = env.bool("COCOATTR_DEBUG", False)
# Lazy, so that a command that signs nothing leaves no folder behind.
SECRET_KEY = env.str("COCOATTR_SECRET_KEY", "") or lazy(generated_key, str)(COCOATTR_HOME)

PUBLIC_URL = _variable(
    "COCOATTR_PUBLIC_URL",
    "http://127.0.0.1:8000",
    "an address that starts with http:// or https://",
    lambda url: url.startswith(("http://", "https://")) and urlsplit(url).hostname and url,
).rstrip("/")
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", urlsplit(PUBLIC_URL).hostname or ""]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 30 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

INSTALLED_APPS = [
    "unfold",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_filters",
    "rest_framework",
    "rest_framework.authtoken",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "cocoattr.catalog",
    "cocoattr.jobs",
    "cocoattr.crowd",
    "cocoattr.marketplaces",
    "discovery",
    "exhaustive",
    "economic",
    "cocoattr.recognition",
    "cocoattr.pipeline",
    "cocoattr.dashboard",
    "cocoattr.api",
    "cocoattr.simulation",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "cocoattr.urls"
WSGI_APPLICATION = "cocoattr.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
TIME_ZONE = _variable("COCOATTR_TIME_ZONE", "UTC", "a zone such as Europe/Paris", ZoneInfo).key
USE_I18N = False

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if env.str("DATABASE_URL", ""):
    _database = _variable(
        "DATABASE_URL",
        "",
        "like postgres://user:password@host/name",
        lambda url: urlsplit(url).scheme in env.DB_SCHEMES and env.db_url_config(url),
    )
    DATABASES = {"default": {**_database, "CONN_HEALTH_CHECKS": True}}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": COCOATTR_HOME / "cocoattr.sqlite3",
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 120,
                # FULL: an acknowledged answer must survive a power cut.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            },
        }
    }
DATABASES["default"]["CONN_MAX_AGE"] = 600

REDIS_URL = env.str("REDIS_URL", "")
# A job whose process has not been heard from for this long is run again.
JOB_LEASE_SECONDS = _positive("COCOATTR_JOB_LEASE_SECONDS", 30)
TICK_SECONDS = _positive("COCOATTR_TICK_SECONDS", 1)

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600
CROPS_BUCKET = env.str("COCOATTR_CROPS_BUCKET", "")
STORAGES = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"location": COCOATTR_HOME / "files"},
    },
    "crops": {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": CROPS_BUCKET,
            "endpoint_url": env.str("COCOATTR_S3_ENDPOINT", "") or None,
            "signature_version": "s3v4",
        },
    }
    if CROPS_BUCKET
    else {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"location": COCOATTR_HOME / "crops", "allow_overwrite": True},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
LARGEST_UPLOAD = 4 * 1024**3
WORKER_REQUESTS_PER_MINUTE = _positive("COCOATTR_WORKER_REQUESTS_PER_MINUTE", 1200, int)

LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}"}
    for name in ("MinimumLengthValidator", "CommonPasswordValidator")
]
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = 0.25
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # Warnings about refused requests would put workers' tokens in the log.
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
    },
}
