"""Label a COCO file with a team of three, through the API.

COCOATTR_TOKEN=... python run_campaign.py URL NAME instances.json PHOTO_FOLDER words.txt out.json
"""

import os
import sys
import time
from pathlib import Path

import httpx

url, name, instances, photos, words, out = sys.argv[1:]
headers = {"Authorization": f"Token {os.environ['COCOATTR_TOKEN']}"}
client = httpx.Client(base_url=f"{url}/api/", headers=headers, timeout=300)


def call(method, path, **options):
    reply = client.request(method, path, **options)
    if reply.is_error:
        sys.exit(f"{method} {path}: {reply.text}")
    return reply


def finish(job):
    while job["state"] in ("waiting", "running"):
        time.sleep(1)
        job = call("GET", f"{campaign}/jobs/{job['id']}/").json()
    if job["state"] == "failed":
        sys.exit(job["error"])
    return job


# Colleagues can do without a quiz. For a paid crowd keep it, and post a grid to gold/.
settings = {"name": name, "target_recall": 0.8, "budget_hours": 20, "quiz": False}
campaign = f"campaigns/{call('POST', 'campaigns/', json=settings).json()['id']}"

for kind, path in [("coco", instances), ("vocabulary", words)]:
    with Path(path).open("rb") as file:
        options = {"data": {"kind": kind, "images": photos}, "files": {"file": file}}
        finish(call("POST", f"{campaign}/imports/", **options).json())

for row in call("GET", f"{campaign}/forecast/strategies/").json()["rows"]:
    print(f"{row['label']}: {row['hours']} hours")
# Posting the review back agrees to its budget, and to real money if it says so. A team needs none.
call("POST", f"{campaign}/launch/", json=call("GET", f"{campaign}/launch/").json())
for person in ("Worker 1", "Worker 2", "Worker 3"):
    link = call("POST", f"{campaign}/workers/", json={"name": person}).json()["link"]
    print(f"Send {person} this link: {link}", flush=True)

while (now := call("GET", f"{campaign}/overview/").json())["stage"] != "done":
    print(now["stage"], now["votes"], "votes", *(need["text"] for need in now["needs"]), flush=True)
    time.sleep(3)

export = finish(call("POST", f"{campaign}/exports/", json={"format": "coco"}).json())
Path(out).write_bytes(call("GET", f"{campaign}/exports/{export['id']}/file/").content)
print(call("GET", f"{campaign}/exports/{export['id']}/card/").text)
