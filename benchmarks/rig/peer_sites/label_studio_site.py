"""Label Studio on its own settings, but with database connections kept open as ours are."""

from django.conf import settings
from django.core.wsgi import get_wsgi_application

settings.DATABASES["default"]["CONN_MAX_AGE"] = 600
application = get_wsgi_application()
