"""The screen is never stale, broken or cryptic."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from medrounds import Workspace
from medrounds.labelling import Decision
from pages import data, review, team
from pages.models import details
from pages.web.language import CHINESE, read_messages
from tests.controls.harness import GO
from tests.support import Server, cancel_waiting_runs, choose, serious_faults, settled, signed_in
from tests.team.people import cookie_for, join

MARKUP = "a-b->c :smile: www.example.org x@example.org **b** (c) -- ~/2026-01-01.zip"
# Every text that can be read, with tables' cells, tooltips and our own widgets.
TEXTS = """() => {
  const found = [];
  const visit = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return found.push(node.data.trim());
    const skipped = "script, style, code, kbd, [data-testid=stIconMaterial], [role=img], [lang=en]";
    const isDrawn = !node.checkVisibility || node.closest("canvas") || node.checkVisibility() ||
      getComputedStyle(node).display === "contents";
    if (node.matches?.(skipped) || !isDrawn) return;
    for (const name of ["placeholder", "title", "data-title"]) found.push(node.getAttribute?.(name) ?? "");
    if (node.matches?.("[data-testid=stElementToolbar] button")) found.push(node.ariaLabel ?? "");
    [...node.childNodes, node.shadowRoot].filter(Boolean).forEach(visit);
  };
  visit(document.body);
  return found;
}"""


@pytest.fixture(scope="module")
def samples(trained_samples_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("screens") / "workspace"
    workspace = Workspace(shutil.copytree(trained_samples_folder, folder, symlinks=True))
    cancel_waiting_runs(workspace)
    pairs = workspace.dataset("sample-qa")
    first, second, *_ = items = pairs.items()["id"].tolist()[:30]
    for name, value in (("梅", "match"), ("李", "no_match")):
        person = join(pairs, name)
        person.record([Decision(item, "match", value) for item in (first, second)])
        person.notes.add(first, "match", "flag", "请看")
    pairs.members.set_role("李", None)
    pairs.record(
        [Decision("", "synonym:伤风", "感冒"), Decision("", 'triple:["甲", "乙", "丙"]', True)]
    )
    pairs.queues.create("甲队", "match", items)
    return workspace


@pytest.fixture(scope="module")
def server(samples):
    with Server(samples.folder, worker=False) as running:
        yield running


def visit(page, address):
    page.evaluate(GO, address)
    settled(page)


def own_words(workspace):
    """What stays as it is in Chinese: the data, and the names that the translations keep."""
    parts = [str(message.string) for message in read_messages(CHINESE) if message.id]
    parts = [re.sub(r"\{[^}]*\}", " ", part) for part in parts]
    for dataset in workspace.datasets():
        tables = [dataset.items(), *map(dataset.table, dataset.table_names())]
        parts += [
            dataset.name,
            str(dataset.facts().values()),
            *(t.to_csv(header=False) for t in tables),
        ]
    parts += [
        "MedRounds owner MAP TF-IDF CSV TSV TXT XLSX Excel Parquet GB MB Ctrl",
        str(workspace.folder),
    ]
    return re.sub(r"[^a-z]+", " ", " ".join(parts).lower())


def test_chinese_pages_show_no_english(browser, server, samples):
    pairs, patients, entities = (
        samples.dataset(f"sample-{n}") for n in ("qa", "patients", "entities")
    )
    addresses = ["/", "/work", "/search", "/qa", "/qa?view=ask", "/qa?view=graph", "/patients"]
    addresses += [f"/entities?view={view}" for view in ("expand", "map", "classes")]
    addresses += [f"/models?dataset={each.id}" for each in (patients, entities)]
    views = {
        "review": review.VIEWS,
        "team": team.FOR_A_DATASET | team.FOR_THE_WORKSPACE,
        "data": data.VIEWS.keys() - {"public"},  # Its credits are the authors' own words.
        "models": details.VIEWS.keys() - {"card"},
    }
    addresses += [f"/{name}?dataset={pairs.id}&view={v}" for name in views for v in views[name]]
    known, english = own_words(samples), {}
    with signed_in(browser, server, "/team", locale="zh-CN") as page:
        page.wait_for_selector(".account")
        for address in addresses:
            visit(page, address)
            if address == "/search":
                page.get_by_role("textbox").fill("感")
                expect(page.get_by_test_id("InputInstructions")).to_contain_text("回车")
            for text in page.evaluate(TEXTS):
                # A table's cells that hold a tick say this to a screen reader alone.
                runs = re.findall(r"[A-Za-z][A-Za-z ]+[A-Za-z]", text) * (
                    text not in ("true", "false")
                )
                if any(" ".join(run.lower().split()) not in known for run in runs):
                    english.setdefault(text[:120], address)
    assert not english, "\n".join(f"{address}: {text}" for text, address in english.items())


def test_the_open_class_is_kept_and_keys_work_after_choosing_it(browser, server, samples):
    entities = samples.dataset("sample-entities")
    with signed_in(browser, server, "/entities") as page:
        choose(page, "Class", "Diuretics")
        settled(page)
        item = page.locator(".row[aria-current=true]").get_attribute("data-id")
        page.keyboard.press("2")
        name = entities.lookup().name(item)
        expect(page.locator(".report")).to_contain_text(f"{name} → Does not belong")
        assert ("Held out" in page.locator(".report").inner_text()) != entities.trains_on(item)
        assert entities.own_answers("class:Diuretics") == {item: "not_member"}
        for title in ("Home", "Entities"):
            page.get_by_test_id("stTopNavLink").filter(has_text=title).first.click()
            settled(page)
        expect(page).to_have_url(re.compile("set=Diuretics"))
        page.get_by_role("button", name="My history").click()
        expect(page.locator(".history li").first).to_contain_text(name)
        assert serious_faults(page) == []


def test_a_message_is_copied_as_it_was_written(browser, server):
    with signed_in(browser, server, "/team?view=accounts") as page:
        for _ in range(2):
            settled(page)
            page.get_by_label("Name of a new person").fill(MARKUP)
            page.get_by_role("button", name="Add and invite").click()
        message = page.get_by_test_id("stAlertContentError")
        expect(message).to_be_visible()
        assert message.inner_text() == f"There is already someone called “{MARKUP}”."
        assert message.locator("a, strong").count() == 0


def test_people_are_told_why_something_is_closed_to_them(browser, server, samples):
    join(samples.dataset("sample-entities"), "vera", "viewer")
    with signed_in(browser, server, "/team") as page:
        page.context.add_cookies([cookie_for(samples, "梅")])
        page.goto(f"{server.url}/qa")
        expect(page.get_by_text("closed to annotators while a blind queue")).to_be_visible()
        page.context.add_cookies([cookie_for(samples, "vera")])
        page.goto(f"{server.url}/models")
        page.get_by_role("button", name="Roll back").hover(force=True)
        expect(page.get_by_text("This needs the owner role")).to_be_visible()


def test_an_outage_shows_in_the_status_line_and_leaves_the_keys(browser, server, samples):
    """It ends the module's server, so it comes last."""
    pairs = samples.dataset("sample-qa")
    with signed_in(browser, server, "/work") as page:
        page.wait_for_selector(".row")
        settled(page)
        server.process.kill()
        expect(page.get_by_role("status").filter(has_text="no connection")).to_be_visible()
        # Streamlit would open its dialog after its sixth try.
        for _ in range(8):
            with page.expect_event("requestfailed", lambda request: "health" in request.url):
                pass
        assert page.get_by_role("dialog").count() == 0
        page.keyboard.press("1")
        expect(page.get_by_role("status").filter(has_text="1 unsent")).to_be_visible()
    assert pairs.own_answers("match") == {}
