"""Short ways to bring people into a data set and have them answer."""

from medrounds.labelling import Decision
from medrounds.team import accounts
from pages.web.session import cookie_name

QUESTION = "class:c"
PASSWORD = "correct horse battery"


def join(dataset, name, role="annotator"):
    """The data set as a new person with that role sees it."""
    dataset.workspace.people.add(name)
    dataset.members.set_role(name, role)
    return dataset.workspace.acting_as(name).dataset_by_id(dataset.id)


def vote(dataset, item, value, question=QUESTION, **options):
    return dataset.record([Decision(item, question, value)], **options)


def held(dataset, question=QUESTION):
    labels = dataset.labels(question)
    return dict(zip(labels["item"], labels["value"], strict=True))


def frozen(dataset):
    """The snapshot that a run would train on now. The run itself is left waiting."""
    return dataset.runs.start("train").job.snapshot


def session_for(workspace, name):
    """A session's token, without the cost of a password."""
    with workspace.write() as connection:
        return accounts.issue_token(connection, workspace.acting_as(name).user.id, "session")


def cookie_for(workspace, name):
    """What a browser's `add_cookies` takes to be signed in as that person."""
    value = session_for(workspace, name)
    return {"name": cookie_name(workspace), "value": value, "domain": "127.0.0.1", "path": "/"}
