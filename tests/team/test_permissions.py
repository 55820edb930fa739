"""Every service and route against every kind of caller."""

import inspect
import re
from contextlib import suppress
from datetime import date, timedelta

import httpx
import pytest
from PIL import Image
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from medrounds import UserError, Workspace
from medrounds.admin import pruning
from medrounds.dataset import Dataset
from medrounds.jobs import supervisor
from medrounds.labelling import Decision
from medrounds.store import schema
from medrounds.team.notes import Notes
from medrounds.team.people import Members, People
from medrounds.team.queues import Queues
from medrounds.team.review import Review
from medrounds.team.tokens import Tokens
from medrounds.workspace import ForbiddenError, SignedOutError
from pages.web import server as app
from pages.web.guard import API, OPEN_PATHS, SHARED
from pages.web.images import image_url
from pages.web.routes import claim_url
from tests.support import cancel_waiting_runs
from tests.team.crowd import QuickServer
from tests.team.people import QUESTION, cookie_for, join, vote

pytestmark = pytest.mark.usefixtures("both_databases")

RANKS = ["outsider", "viewer", "annotator", "reviewer", "lead", "admin"]  # A lead is an owner.
SHUT_OUT = ["signed-out", "expired", "disabled"]
TOKENS = {}
"""Each caller's token for the HTTP interface, which `callers` makes beside their cookie."""
MEMBER = [Decision("0", QUESTION, "member")]


def services(corpus, scratch):
    """For the lowest rank that may use them: each service, and the arguments to try it with."""
    return {
        "outsider": {
            "workspace.datasets": (),
            "workspace.open_queues": (),
            "workspace.find_dataset": ("drugs",),
            "workspace.tokens.create": ("script",),
            "workspace.tokens.table": (),
            "workspace.tokens.revoke": ("script",),
        },
        "viewer": {
            "workspace.dataset_by_id": (1,),
            **dict.fromkeys(
                ["items", "item_count", "table_names", "labels", "facts", "history"], ()
            ),
            **dict.fromkeys(["labelled_items", "is_corrected", "lookup", "notes.open"], ()),
            **dict.fromkeys(["log_length", "revision", "classes", "runs", "models"], None),
            **dict.fromkeys(["queues.get", "queues.progress"], ("q",)),
            "queues.all": (),
            "table": ("sentences",),
            **dict.fromkeys(["own_answers", "answers"], (QUESTION,)),
            "rows_of": (["0"],),
            "label_changes": (None,),
            "import_revision": None,
            "item_table": (),
            "text_search": ("name",),
            "trains_on": ("0",),
            "queue_items": (QUESTION, None),
            "only_tests": (["0"],),
            "predict": ([{"text": "warfarin"}],),
            "holds_file": ("x.png",),
        },
        "annotator": {
            "record": (MEMBER,),
            "undo": (),
            "judge": ("c", "heparin", "member"),
            "classes.create": ("another",),
            "add_item": ("new", {"name": "new", "aliases": [], "images": []}, "0"),
            "add_items": ({"newer": ({"name": "newer", "aliases": [], "images": []}, "0")},),
            "notes.add": ("0", QUESTION, "flag"),
            **dict.fromkeys(["queues.claim", "queues.hand", "queues.bring_back_skipped"], ("q",)),
        },
        "reviewer": {
            **{f"review.{name}": () for name in ("votes", "counts", "cases", "agreement")},
            **{f"review.{name}": () for name in ("people", "authors", "changes", "bulk_edits")},
            **dict.fromkeys(["review.pairwise", "review.confusion"], (QUESTION,)),
            "review.class_confusion": ({QUESTION: "member"},),
            "review.about": ([("0", QUESTION)],),
            "review.rule": (MEMBER,),
            "review.undo_change": ("request",),
            "review.undo_person": ("annotator", date(2020, 1, 1)),
            "notes.close": ("note",),
            "queues.create": ("second", "class:d"),
            "queues.set_guidelines": ("q", "Be careful."),
            "queues.set_open": ("q", True),
            "queues.shares": ("q",),
            "export": (scratch / "labels.csv",),
            "prepare": (),
            "import_predictions": (scratch / "missing.csv", "theirs"),
            "evaluate": (1,),
            "export_model": (scratch / "model", 7),
            "train": (True, False),
            "runs.cancel": (1,),
            "runs.set_retrain_after": (None,),
        },
        "lead": {
            "members.roles": (),
            "members.set_role": ("spare", "viewer"),
            "members.record": (),
            "promote": (1,),
            "rollback": (),
            "erase": ("no such patient",),
            "train": (True, True),
            "pruning.prune_versions": (1,),
            "pruning.prune_version": (7,),
            "unlearn": (),
            "pruning.withdraw": ([], ""),
            "models.set_data_licence": ("CC0",),
            "workspace.import_dataset": ("entities", corpus),
            "workspace.check_import": ("entities", corpus),
            "workspace.imports": ("drugs",),
            "workspace.undo_import": ("drugs", 0),
        },
        "admin": {
            **dict.fromkeys(["workspace.people.table", "workspace.people.record"], ()),
            **{f"workspace.people.{name}": ("spare",) for name in ("add", "invite", "sign_out")},
            **{f"workspace.people.set_{name}": ("spare", False) for name in ("admin", "disabled")},
            "workspace.people.set_email": ("spare", None),
            "workspace.people.set_password": ("spare", "long enough, surely"),
            "workspace.tokens.revoke": ("none", "spare"),
            "workspace.sign_in_link_token": (),
            "workspace.backup": (scratch / "backup.zip",),
            "workspace.fetch": ("no such source",),
            **{f"workspace.{name}": ("ward",) for name in ("search_pacs", "import_from_pacs")},
            "workspace.audit": ("backup",),
            "workspace.import_samples": ("entities",),
        },
        "nobody": {"workspace.acting_as": ("owner",)},
    }


# What a service says of these arguments, and only to someone who may use it.
PAST_THE_CHECK = {
    **dict.fromkeys(["classes.create", "queues.create", "workspace.people.add"], "already"),
    **dict.fromkeys(["export_model", "pruning.prune_version"], "has no version 7"),
    # The test starts no trainer.
    **dict.fromkeys(["evaluate", "prepare", "train"], "The run was cancelled"),
    # The annotator, who is tried after the viewer and before the reviewer, has done these.
    "merge_entities": "already the same entity",
    "add_term": "is a term already",
    "separate_entity": "is not merged",
    "split_entity": "Choose some, but not all",
    "erase": "is not a data set of patients",
    "export": "exists already",
    "import_predictions": "does not exist",
    "workspace.tokens.revoke": "spare has no token",
    "review.undo_change": "has no change with the id",
    "review.undo_person": "nothing to undo",
    "rollback": "has no live model",
    **dict.fromkeys(["workspace.search_pacs", "workspace.import_from_pacs"], "Name some patients"),
    "workspace.fetch": "nothing to fetch",
    "workspace.undo_import": "from the latest on",
}

# These are the checks themselves, or touch no workspace's rows. `dataset` is tried further down.
EXEMPT = {
    *("check_decision", "checked", "live_answer", "task", "tasks", "may", "require", "reading"),
    *(
        "write",
        "signed_in",
        "is_admin",
        "require_admin",
        "give_way",
        "identity",
        "people",
        "tokens",
    ),
    *("held_out_splits", "proposes", "as_logged", "dataset", "restore"),
}


@pytest.fixture
def drugs(workspace, write_corpus):
    picture = write_corpus() / "warfarin.png"
    Image.new("RGB", (8, 8)).save(picture)
    entities = [
        {"id": at, "name": name} for at, name in enumerate(["warfarin", "heparin", *"abcd"])
    ]
    entities[0]["images"] = [picture.name]
    dataset = workspace.import_dataset("entities", write_corpus(entities=entities), name="drugs")
    dataset.classes.create("c")
    dataset.queues.create("q", QUESTION, overlap=0, hides_model=False)
    cancel_waiting_runs(workspace)
    with workspace.write() as connection:
        version = {"dataset_id": dataset.id, "number": 1, "run_id": 1}
        connection.execute(
            schema.model_version.insert(), version | {"file_hashes": {}, "measures": []}
        )
    return dataset


@pytest.fixture
def callers(drugs):
    """Each one's cookie, and the data set as their open page holds it from before any change."""
    workspace, found = drugs.workspace, {}
    workspace.people.add("spare")
    for name in RANKS + SHUT_OUT:
        join(drugs, name, name if name in ("viewer", "annotator", "reviewer") else "owner")
        cookie = cookie_for(workspace, name)
        opened = workspace.signed_in(cookie["value"]).dataset("drugs")
        TOKENS[name] = opened.workspace.tokens.create("permissions")
        found[name] = {cookie["name"]: cookie["value"]}, opened
    for name in ("outsider", "admin"):
        drugs.members.set_role(name, None)
    workspace.people.set_admin("admin", True)
    workspace.people.sign_out("signed-out")
    workspace.people.set_disabled("disabled", True)
    with workspace.write() as connection:
        expired = schema.login.update().filter_by(user_id=found["expired"][1].workspace.user.id)
        connection.execute(expired.values(expires_at=schema.now() - timedelta(seconds=1)))
    return found


def expected(caller, lowest):
    if caller in SHUT_OUT and lowest != "nobody":
        return "signed out"
    allowed = lowest in RANKS and RANKS.index(caller) >= RANKS.index(lowest)
    return "allowed" if allowed else "forbidden"


def outcome(dataset, service, arguments):
    options = {"name": "drugs"} if service.endswith(("import_dataset", "check_import")) else {}
    try:
        target = dataset
        for part in service.split("."):
            target = pruning if part == "pruning" else getattr(target, part)
        if service.startswith("pruning."):
            arguments = dataset, *arguments
        if arguments is not None:
            target(*arguments, **options)
    except SignedOutError:
        return "signed out"
    except ForbiddenError:
        return "forbidden"
    except UserError as error:
        if service not in PAST_THE_CHECK or not re.search(PAST_THE_CHECK[service], str(error)):
            return f"failed: {error}"
    return "allowed"


def test_services(callers, tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "supervise", lambda *_: None)
    table = services(tmp_path / "corpus", tmp_path)
    wrong = [
        (service, caller, found)
        for lowest, listed in table.items()
        for service, arguments in listed.items()
        for caller, (_, dataset) in callers.items()
        if (found := outcome(dataset, service, arguments)) != expected(caller, lowest)
    ]
    assert wrong == []

    tried = {service.split(".")[-1] for listed in table.values() for service in listed}
    for kind in (Workspace, Dataset, People, Members, Queues, Notes, Review, Tokens):
        public = {name for name, _ in inspect.getmembers(kind) if not name.startswith("_")}
        assert public - tried - EXEMPT == set(), f"{kind.__name__} has a service that is not tried"


def test_an_outsider_is_not_told_that_a_data_set_exists(callers):
    workspace = callers["outsider"][1].workspace
    assert workspace.datasets(blinded=True) == []
    with pytest.raises(UserError, match="none yet"):
        workspace.dataset("drugs")


def test_a_former_reviewer_cannot_take_back_a_ruling(drugs):
    former = join(drugs, "former", "reviewer")
    former.review.rule(MEMBER)
    drugs.members.set_role("former", "annotator")
    with pytest.raises(ForbiddenError):
        former.undo()
    vote(former, "1", "member")
    former.undo()
    assert drugs.labels()["item"].tolist() == ["0"]


def test_routes(drugs, callers, write_corpus):
    workspace, [picture] = drugs.workspace, drugs.items()["images"][0]
    other = workspace.import_dataset("entities", write_corpus("other"), name="other")
    other.members.set_role("outsider", "owner")
    decision = {"item": "0", "question": QUESTION, "value": "member"}
    saves = {
        "annotator": [{"decisions": [decision]}, {"note": decision | {"kind": "flag"}}],
        "reviewer": [{"decisions": [decision], "ruling": True}],
    }
    pages = [
        "/",
        "/review",
        "/account",
        "/account/tokens",
        "/_stcore/health",
        "/_stcore/host-config",
    ]
    table = [
        *(("outsider", "GET", path, None) for path in pages),
        ("viewer", "GET", image_url(drugs, picture), None),
        ("annotator", "POST", claim_url(drugs.queues.get("q")), []),
    ]
    statuses = {"allowed": 200, "signed out": 401, "forbidden": 403}
    with QuickServer(workspace.folder) as server, httpx.Client(base_url=server.url) as client:

        def ask(caller, method, path, body=None, **headers):
            cookie = "".join(f"{name}={value}" for name, value in callers[caller][0].items())
            return client.request(method, path, json=body, headers={"Cookie": cookie} | headers)

        def opens_websocket(caller, origin):
            cookie = "".join(f"{name}={value}" for name, value in callers[caller][0].items())
            address = f"ws://127.0.0.1:{server.port}/_stcore/stream"
            with (
                suppress(InvalidStatus),
                connect(address, origin=origin, additional_headers={"Cookie": cookie}),
            ):
                return True
            return False

        for caller in callers:
            for lowest, *request in table:
                wanted = statuses[expected(caller, lowest)]
                assert ask(caller, *request).status_code == wanted, (caller, request)
            for lowest, entries in saves.items():
                for at, entry in enumerate(entries):
                    sent = entry | {"id": f"{caller}-{lowest}-{at}", "dataset": drugs.id}
                    answer = ask(caller, "POST", "/api/decisions", [sent])
                    found = (
                        "signed out"
                        if answer.status_code == 401
                        else "forbidden"
                        if answer.json()["refused"]
                        else "allowed"
                    )
                    assert found == expected(caller, lowest), (caller, entry)
            assert opens_websocket(caller, server.url) == (caller not in SHUT_OUT)
        assert set(drugs.review.votes()["person"]) == set(RANKS[2:])
        assert ask("outsider", "GET", image_url(other, picture)).status_code == 404

        # Whatever route a task adds is swept too.
        ours = [
            (method, route.path_format.format_map(dict.fromkeys(route.param_convertors, drugs.id)))
            for route in app.routes()
            for method in route.methods - {"HEAD"}
        ]
        streamlits = [
            ("GET", "/media/x.png"),
            ("PUT", "/_stcore/upload_file/a/b"),
            ("GET", "/static/x"),
        ]
        for method, path in [
            *ours,
            *streamlits,
            ("GET", "/auth/login"),
            ("GET", "/single-sign-on"),
        ]:
            assert ask("admin", method, path, Host="elsewhere.invalid").status_code == 400
            assert ask("admin", method, path, Origin="http://127.0.0.1:1").status_code == 403
            if path.startswith(SHARED):
                assert client.request(method, path).status_code in (400, 404), path
            elif path not in OPEN_PATHS:
                assert client.request(method, path).status_code == 401, path
                assert {ask(caller, method, path).status_code for caller in SHUT_OUT} == {401}
            if path.startswith(("/api/datasets/", "/api/patients/")):
                assert ask("outsider", method, path, []).status_code in (403, 404), path
        assert not opens_websocket("admin", "http://127.0.0.1:1")
        assert client.get("/health").json() == {"database": True, "worker": False}
    assert "Traceback" not in server.output


def test_every_route_of_the_http_interface(drugs, callers):
    label = {"item": "0", "question": QUESTION, "value": "member"}
    # The lowest rank, what to send, and the status for someone who may. It is no QA data set.
    table = {
        "GET /datasets": ("outsider", {}, 200),
        "GET /datasets/{name}": ("viewer", {}, 200),
        "GET /datasets/{name}/labels": ("viewer", {}, 200),
        "POST /datasets/{name}/labels": ("annotator", {"json": {"labels": [label]}}, 200),
        "POST /datasets/{name}/undo": ("annotator", {"json": {"change": "none"}}, 400),
        "POST /datasets/{name}/predict": ("viewer", {"json": {"rows": [{"text": "a"}]}}, 200),
        "POST /datasets/{name}/predict/files": (
            "viewer",
            {"files": {"files": ("a.txt", "a")}},
            200,
        ),
        "POST /datasets/{name}/expand": ("viewer", {"json": {"seeds": ["no such drug"]}}, 400),
        "POST /datasets/{name}/ask": ("viewer", {"json": {"question": "a"}}, 400),
    }
    with (
        QuickServer(drugs.workspace.folder) as server,
        httpx.Client(base_url=server.url + API) as client,
    ):
        described = client.get("/openapi.json").json()["paths"]
        assert table.keys() == {
            f"{m.upper()} {path}" for path in described for m in described[path]
        }
        for route, (lowest, options, allowed) in table.items():
            method, path = route.format(name="drugs").split()
            for caller in callers:
                refused = 404 if caller == "outsider" else 403
                wanted = {"allowed": allowed, "signed out": 401, "forbidden": refused}
                headers = {"Authorization": f"Bearer {TOKENS[caller]}"}
                answer = client.request(method, path, headers=headers, **options)
                assert answer.status_code == wanted[expected(caller, lowest)], (route, caller)
            admin = {"Authorization": f"Bearer {TOKENS['admin']}"}
            for headers, status in [
                ({}, 401),
                (admin | {"Host": "elsewhere.invalid"}, 400),
                (admin | {"Origin": "http://127.0.0.1:1"}, 403),
            ]:
                assert (
                    client.request(method, path, headers=headers, **options).status_code == status
                )
        outsider = {"Authorization": f"Bearer {TOKENS['outsider']}"}
        assert client.get("/datasets", headers=outsider).json() == []
    assert set(drugs.review.votes()["person"]) == set(RANKS[2:])
    assert "Traceback" not in server.output
