"""The tasks' own services against every role, and users' text on the tasks' own pages."""

import inspect

import pandas as pd
import pytest
from PIL import Image

from medrounds.dataset import Dataset
from medrounds.stories.story import Stories
from tests.support import Server, cancel_waiting_runs, settled, signed_in
from tests.team.people import join, session_for
from tests.team.test_browser import MARKED_UP, MARKUP
from tests.team.test_permissions import expected, outcome

TRIPLE = ("感冒", MARKUP, "发烧")
# What a viewer may do needs no row here: opening the data set is that check, and it is tried.
WRITES = {
    "entities": {
        "annotator": {
            "judge": ("c", "0", "member"),
            "merge_entities": ("1", "2"),
            "separate_entity": ("1",),
            "split_entity": ("0", "other sense", [0]),
            "add_term": ("no such phrase",),
            "correct_term": ("4", "no such wording"),
            "reject_term": ("5",),
        },
        "reviewer": {"terms": ("c",), "triplets": ()},
    },
    "qa": {
        "annotator": {
            "judge": ("0", "match"),
            "add_pair": ("头痛怎么办", "休息"),
            "mark_keyword": ("0", "感冒"),
            "set_keyword": ("感冒",),
            "reject_triple": (TRIPLE, "0"),
            "add_triple": (("头痛", "症状", "头晕"),),
            "add_synonym": ("伤风", "感冒"),
        }
    },
    "patients": {
        "annotator": {
            "judge": ("1", "effusion", "present"),
            "judge_progression": ("1", "0", "effusion", "stable"),
            "draw": ("1", "effusion", (1, 1, 9, 9)),
            "judge_map": ("1", "effusion", True, (1, 1, 9, 9)),
            "correct_view": ("1", "frontal"),
            "correct_report": ("1", "Clear."),
            "store_text": ("Clear.",),
        }
    },
}


@pytest.fixture
def tasks(workspace, write_corpus, tmp_path):
    """A data set of each task, with markup in every name and text."""
    entities = [
        {"id": at, "name": f"{MARKUP} {at}", "aliases": [f"{at} {MARKUP}"]} for at in range(6)
    ]
    sentences = [
        {"text": f"{MARKUP} {at}", "mentions": [{"entity": at // 2, "start": 0, "end": 4}]}
        for at in range(12)
    ]
    pairs = {
        "id": ["0", "1"],
        "question": f"感冒 {MARKUP}",
        "answer": [f"发烧 {MARKUP}", MARKUP],
        "label": [1, 0],
    }
    pd.DataFrame(pairs).assign(department=MARKUP).to_csv(tmp_path / "pairs.csv", index=False)
    (tmp_path / "graph.spo").write_text("\t".join(TRIPLE), encoding="utf-8")
    for at in range(2):
        Image.linear_gradient("L").rotate(90 * at).save(tmp_path / f"{at}.png")
    films = {
        "id": ["0", "1"],
        "image": ["0.png", "1.png"],
        "patient": MARKUP,
        "day": [0, 5],
        "report": MARKUP,
    }
    pd.DataFrame(films).to_csv(tmp_path / "films.csv", index=False)
    found = {
        "entities": workspace.import_dataset(
            "entities", write_corpus(entities=entities, sentences=sentences), name=f"e {MARKUP}"
        ),
        "qa": workspace.import_dataset(
            "qa", tmp_path / "pairs.csv", name=f"q {MARKUP}", graph=tmp_path / "graph.spo"
        ),
        "patients": workspace.import_dataset(
            "patients", tmp_path / "films.csv", name=f"p {MARKUP}"
        ),
    }
    found["entities"].classes.create(MARKUP, ["0", "3"], key="c")
    found["entities"].classes.create(f"other {MARKUP}", ["4"])
    cancel_waiting_runs(workspace)
    return found


@pytest.mark.parametrize("task", WRITES)
def test_services(tasks, task):
    dataset, callers = tasks[task], {}
    workspace = dataset.workspace
    for name in ("outsider", "signed-out", "disabled", "viewer", "annotator", "reviewer"):
        join(dataset, name, name if name in ("viewer", "annotator", "reviewer") else "owner")
        callers[name] = workspace.signed_in(session_for(workspace, name)).dataset_by_id(dataset.id)
    dataset.members.set_role("outsider", None)
    workspace.people.sign_out("signed-out")
    workspace.people.set_disabled("disabled", True)
    table = WRITES[task] | {
        "viewer": {"labelled_items": (), "workspace.dataset_by_id": (dataset.id,)}
    }
    wrong = [
        (service, caller, found)
        for lowest, listed in table.items()
        for service, arguments in listed.items()
        for caller, held in callers.items()
        if (found := outcome(held, service, arguments)) != expected(caller, lowest)
    ]
    assert wrong == []
    own = (
        name
        for name, _ in inspect.getmembers(type(dataset), inspect.isfunction)
        if not hasattr(Dataset, name)
    )
    writers = {
        name for name in own if "self.record(" in inspect.getsource(getattr(type(dataset), name))
    }
    assert writers - table["annotator"].keys() == set(), "a service that writes is not tried"


def test_markup_stays_text_on_the_tasks_pages(tasks, workspace, browser):
    Stories(workspace).create(MARKUP)
    views = ("expand", "members", "boundary", "map", "entity", "classes")
    asked = []
    with (
        Server(workspace.folder, worker=False) as server,
        signed_in(browser, server, "/search") as page,
    ):
        page.on("request", lambda request: "/drawn" in request.url and asked.append(request.url))
        settled(page)
        page.get_by_role("textbox").or_(page.get_by_role("searchbox")).first.fill("drawn")
        page.keyboard.press("Enter")
        for address in (
            None,
            "/qa",
            "/patients",
            "/present",
            *(f"/entities?view={view}" for view in views),
        ):
            if address:
                page.goto(server.url + address)
            page.get_by_text("**b**").or_(page.locator("input[value*='**b**']")).first.wait_for(
                state="attached"
            )
            settled(page)
            page.wait_for_timeout(500)
            assert page.locator(MARKED_UP).count() == 0, address
    assert asked == []
