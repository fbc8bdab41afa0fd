"""Runs in Label Studio's environment: one project with tasks waiting, and one that is finished."""

import sys

import django
from django.core.management import call_command

WORKERS, WAITING, FINISHED = map(int, sys.argv[1:])
TILES = range(50)
# The lightest page: one list of images and one answer that names the ticked ones.
CHOICES = "".join(f'<Choice value="{i}"/>' for i in TILES)
TICKS = (
    '<View><Image name="tiles" valueList="$tiles"/>'
    f'<Choices name="yes" toName="tiles" choice="multiple">{CHOICES}</Choices></View>'
)
# An export has each answer in it only if each is a field of its own.
FIELDS = "".join(
    f'<Image name="t{i}" value="$t{i}"/><Choices name="a{i}" toName="t{i}">'
    '<Choice value="1"/><Choice value="0"/></Choices>'
    for i in TILES
)


def fill():
    from organizations.functions import create_organization
    from projects.models import Project
    from rest_framework.authtoken.models import Token
    from tasks.models import Annotation, Task
    from users.models import User

    users = [User.objects.create_user(f"w{i}@example.com", None) for i in range(WORKERS)]
    organization = create_organization("Benchmark", users[0], legacy_api_tokens_enabled=True)
    for i, user in enumerate(users):
        organization.add_user(user)
        User.objects.filter(pk=user.pk).update(active_organization=organization)
        Token.objects.filter(user=user).update(key=f"worker{i}")

    def project(title, config):
        owner = {"organization": organization, "created_by": users[0]}
        return Project.objects.create(title=title, label_config=config, is_published=True, **owner)

    def tiles(number):
        return [f"/tiles/{number * 50 + i}.webp" for i in TILES]

    waiting, finished = project("waiting", TICKS), project("finished", f"<View>{FIELDS}</View>")
    Task.objects.bulk_create(
        Task(project=waiting, inner_id=n + 1, data={"tiles": tiles(n)}) for n in range(WAITING)
    )
    done = {"project": finished, "is_labeled": True, "total_annotations": 1}
    tasks = Task.objects.bulk_create(
        Task(inner_id=n + 1, data={f"t{i}": url for i, url in enumerate(tiles(n))}, **done)
        for n in range(FINISHED)
    )
    result = [
        {"from_name": f"a{i}", "to_name": f"t{i}", "type": "choices"}
        | {"value": {"choices": [str(int(i % 5 == 0))]}}
        for i in TILES
    ]
    answers = [
        Annotation(task=task, project=finished, completed_by=users[0], result=result)
        for task in tasks
    ]
    Annotation.objects.bulk_create(answers, batch_size=1000)


django.setup()
call_command("migrate", verbosity=0)
fill()
