"""Writes docs/reference.md from the code: `python -m tests.reference`."""

import inspect
import re
from importlib import import_module

import medrounds
from medrounds.dataset import Dataset
from medrounds.tasks import TASKS
from pages import api
from pages.web.guard import API
from tests.support import ROOT

PAGE = ROOT / "docs" / "reference.md"
INTRODUCTION = """\
# Reference

Every public method and HTTP route. This page is made from the code by `python -m tests.reference`,
so change a docstring and not this file. For commands, give `--help`.

Ids are strings, and tables are pandas frames. A problem that you can mend raises
`medrounds.UserError`. Wherever a method takes `progress`, pass a function of the stage, the units
done and the units in all, to replace the progress bar.
"""
# How a user reaches each service.
SERVICES = {
    "workspace.people": "medrounds.team.people:People",
    "workspace.tokens": "medrounds.team.tokens:Tokens",
    "dataset.models": "medrounds.versions:Registry",
    "dataset.runs": "medrounds.jobs.runs:Runs",
    "dataset.queues": "medrounds.team.queues:Queues",
    "dataset.review": "medrounds.team.review:Review",
    "dataset.notes": "medrounds.team.notes:Notes",
    "dataset.members": "medrounds.team.people:Members",
    "Stories(workspace)": "medrounds.stories.story:Stories",
    "A story": "medrounds.stories.story:Story",
}
# What services need of a scope, and users do not.
INTERNAL = {"write", "reading", "audit", "give_way", "checked", "as_logged", "check_decision"}


def text(docstring):
    return " ".join((docstring or "").split()).replace("|", r"\|")


def call(name, member):
    """The member as it is called, without types."""
    if not callable(member):
        return name
    signature = inspect.signature(member)
    parameters = [
        each.replace(
            annotation=each.empty,
            default=Ellipsis
            if callable(each.default) and each.default is not each.empty
            else each.default,
        )
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    plain = signature.replace(parameters=parameters, return_annotation=signature.empty)
    return name + str(plain).replace("Ellipsis", "…")


def described(title, kind, but=object):
    """A table of the public members that the class has from MedRounds, and that `but` lacks."""
    own = [each for each in kind.__mro__ if each.__module__.startswith(("medrounds", "core"))]
    names = {name for each in own for name in vars(each) if name[0] != "_"} - {*dir(but), *INTERNAL}
    members = {name: getattr(kind, name) for name in sorted(names)}
    rows = [
        f"| `{call(name, member)}` | {text(inspect.getdoc(member))} |"
        for name, member in members.items()
        if callable(member) or hasattr(member, "__get__")
    ]
    return "\n".join(
        [f"### {title}\n", text(kind.__doc__), "", "| Member | Does |", "|---|---|", *rows]
    )


def python_sections():
    yield "## Python"
    yield described("Workspace", medrounds.Workspace)
    yield described("Every data set", Dataset)
    for task in TASKS.values():
        if kind := task.dataset_class():
            yield described(f"Data sets of the task {task.name}", kind, but=Dataset)
    for title, path in SERVICES.items():
        module, name = path.split(":")
        yield described(title, getattr(import_module(module), name))
    for name in ("EntityModel", "Matcher", "PatientModel"):
        yield described(name, getattr(medrounds, name))


def http_sections():
    description = api.application().openapi()
    schemas = description["components"]["schemas"]

    def kind(schema):
        if "$ref" in schema:
            name = schema["$ref"].rpartition("/")[2]
            return "any JSON" if name == "JsonValue" else f"[{name}](#{name.lower()})"
        if "anyOf" in schema:
            return " or ".join(map(kind, schema["anyOf"]))
        if schema.get("type") == "array":
            return f"list of {kind(schema['items'])}"
        return "file" if "contentMediaType" in schema else schema.get("type", "any JSON")

    def fields(rows):
        lines = [
            f"| `{name}` | {kind(own)} | {'yes' if needed else 'no'} | {text(own.get('description'))} |"
            for name, own, needed in rows
        ]
        return "\n".join(["| Field | Type | Required | Meaning |", "|---|---|---|---|", *lines])

    def body(part):
        return [
            f"{kind(own['schema'])} as `{media}`" for media, own in part.get("content", {}).items()
        ]

    yield "## HTTP"
    yield f"Paths begin with `{API}`. [Pipelines](pipelines.md#http) explains tokens and limits."
    for path, methods in sorted(description["paths"].items()):
        for method, route in methods.items():
            yield f"### {method.upper()} {path}"
            sent = [f"Send {each}." for each in body(route.get("requestBody", {}))]
            [answer] = body(route["responses"]["200"])
            yield " ".join([text(route["description"]), *sent, f"It answers with {answer}."])
            if query := [each for each in route.get("parameters", []) if each["in"] == "query"]:
                yield fields((each["name"], each["schema"], each["required"]) for each in query)
    yield "### Refusals"
    statuses = (f"| {status} | {meaning} |" for status, meaning in api.REFUSALS.items())
    yield "\n".join(["| Status | Meaning |", "|---|---|", *statuses])
    yield "## HTTP bodies"
    for name, schema in schemas.items():
        if "properties" in schema:
            needed = schema.get("required", [])
            yield f"### {name}"
            yield text(schema.get("description"))
            yield fields((key, own, key in needed) for key, own in schema["properties"].items())


def reference():
    page = "\n\n".join([INTRODUCTION, *python_sections(), *http_sections()]) + "\n"
    return re.sub(r"\n{3,}", "\n\n", page)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
