"""Checks traffic against Prolific's own OpenAPI document."""

import json
import re
from functools import cache

import yaml
from jsonschema import Draft202012Validator

from tests import needs

# Prolific's command-line client pages lists this way, though the document does not say so.
UNDOCUMENTED_QUERY = {"limit", "offset"}


@cache
def document():
    text = needs.shared("contracts/prolific-openapi.yaml").read_text()
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def resolved(schema):
    while "$ref" in schema:
        schema = document()["components"]["schemas"][schema["$ref"].rsplit("/", 1)[1]]
    return schema


def mismatches(value, schema):
    validator = Draft202012Validator({**schema, "components": document()["components"]})
    return [error.message[:200] for error in validator.iter_errors(value)]


def problems(name, request, response):
    """What is wrong with one call, such as `GET studies/{id}/`, and its reply."""
    method, path = name.split()
    paths = {re.sub(r"{\w+}", "{id}", key): value for key, value in document()["paths"].items()}
    operation = paths.get(f"/api/v1/{path}", {}).get(method.lower())
    if not operation:
        return [f"{name} is not in the document"]
    found, query = [], {}
    for parameter in operation["parameters"]:
        if parameter["in"] == "query":
            choices = resolved(parameter["schema"]).get("oneOf", [])
            query[parameter["name"]] = parameter["schema"]
            for choice in choices:
                query |= resolved(choice)["properties"]
    for key in request.GET.keys() - UNDOCUMENTED_QUERY:
        if key not in query:
            found.append(f"unknown parameter {key}")
        elif "enum" in resolved(query[key]):
            found += mismatches(request.GET[key], query[key])
    if request.body:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        body = json.loads(request.body)
        found += mismatches(body, schema)
        found += [f"unknown field {key}" for key in body.keys() - resolved(schema)["properties"]]
    reply = json.loads(response.content)
    if response.status_code >= 400:
        found += mismatches(reply, {"$ref": "#/components/schemas/Error"})
    elif expected := operation["responses"].get(str(response.status_code)):
        found += mismatches(reply, expected["content"]["application/json"]["schema"])
    else:
        found.append(f"unexpected status {response.status_code}")
    return [f"{name}: {problem}" for problem in found]


def watch(sandbox):
    """A live mapping from each Prolific operation called to its problems."""
    document()
    seen = {}

    def observe(name, request, response):
        if " " in name:
            seen.setdefault(name, []).extend(problems(name, request, response))

    sandbox.observers.append(observe)
    return seen
