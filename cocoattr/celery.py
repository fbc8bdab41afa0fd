"""The Celery application. Without `REDIS_URL` its tasks run in the calling process."""

import os
from typing import Any

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cocoattr.settings")

# Processes of each worker that long jobs may not take, so that paying never waits for planning.
KEPT_FOR_QUICK_JOBS = 2


def configuration() -> dict[str, Any]:
    return {
        "broker_url": settings.REDIS_URL or "memory://localhost/",
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "task_always_eager": not settings.REDIS_URL,
        "task_eager_propagates": True,
        "task_ignore_result": True,
        "imports": ["cocoattr.jobs.tasks"],
        "worker_concurrency": min(os.cpu_count() or 1, 8) + KEPT_FOR_QUICK_JOBS,
        "worker_prefetch_multiplier": 1,
        # Celery would otherwise connect to the database anew for each task.
        "CELERY_DB_REUSE_MAX": 10_000,
        "beat_scheduler": "celery.beat:Scheduler",
        "beat_schedule": {
            "tick": {
                "task": "cocoattr.jobs.tasks.tick",
                "schedule": settings.TICK_SECONDS,
                "options": {"expires": 10},
            }
        },
    }


app = Celery("cocoattr")
app.add_defaults(configuration)
