"""Runs in Turkle's environment: one batch with tasks waiting, and one that is finished."""

import sys
from datetime import UTC, datetime

import django
from django.core.management import call_command

WORKERS, WAITING, FINISHED = map(int, sys.argv[1:])
TILES = range(50)
PAGE = "".join(f'<img src="${{t{i}}}"><input type="checkbox" name="a{i}" value="1">' for i in TILES)


def fill():
    from django.contrib.auth.models import User
    from django.contrib.sessions.models import Session
    from django.test import Client
    from turkle.models import Batch, Project, Task, TaskAssignment

    users = [User.objects.create_user(f"w{i}", is_staff=i == 0) for i in range(WORKERS)]
    for i, user in enumerate(users):
        Client().force_login(user)
        Session.objects.exclude(pk__startswith="signedin").update(
            session_key=f"signedin{i}", expire_date=datetime(2100, 1, 1, tzinfo=UTC)
        )
    project = Project(name="tiles", html_template=PAGE, created_by=users[0])
    project.process_template()
    project.save()

    def tasks(name, count, completed):
        batch = Batch.objects.create(name=name, project=project, created_by=users[0])
        rows = ({f"t{i}": f"/tiles/{n * 50 + i}.webp" for i in TILES} for n in range(count))
        return Task.objects.bulk_create(
            Task(batch=batch, completed=completed, input_csv_fields=row) for row in rows
        )

    tasks("waiting", WAITING, completed=False)
    answers = {f"a{i}": str(int(i % 5 == 0)) for i in TILES}
    TaskAssignment.objects.bulk_create(
        TaskAssignment(task=task, assigned_to=users[0], completed=True, answers=answers)
        for task in tasks("finished", FINISHED, completed=True)
    )


django.setup()
call_command("migrate", verbosity=0)
fill()
