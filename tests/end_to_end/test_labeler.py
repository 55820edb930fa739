import re

import pytest
from playwright.sync_api import expect

from tests.support import Server, eventually, serious_faults, settled, signed_in

VALUES = {"1": "member", "2": "not_member", "3": "hard_negative"}

# Notes which row the user was looking at as each key went down, before the labeler hears of it.
WITNESS = """addEventListener('keydown', (event) => {
  const host = document.querySelector('.st-key-labeler [data-testid=stBidiComponentIsolated]');
  const row = host?.shadowRoot.querySelector('.row[aria-current=true]');
  const seen = JSON.parse(sessionStorage.seen ?? '[]');
  const next = row?.nextElementSibling?.dataset.id;
  sessionStorage.seen = JSON.stringify([...seen, [row?.dataset.id, event.key, next]]);
}, true)"""


@pytest.fixture
def page(browser, entities):
    with (
        Server(entities.workspace.folder, worker=False) as server,
        signed_in(browser, server, "/entities") as page,
    ):
        page.wait_for_selector(".row")
        settled(page)
        yield page


def own_events(dataset):
    history = dataset.history()
    return list(
        history[history["lane"] != "import"][["item", "value"]].itertuples(index=False, name=None)
    )


def test_fifty_fast_keys_across_a_dropped_connection_and_a_refresh(browser, entities):
    def press(count):
        for number in range(count):
            page.keyboard.press("123"[number % 3])
            page.wait_for_timeout(50)

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    with (
        Server(entities.workspace.folder, worker=False) as server,
        signed_in(browser, server, "/data") as page,
    ):
        page.add_init_script(WITNESS)
        page.goto(f"{server.url}/entities")
        page.wait_for_selector(".row")
        press(12)
        # The server commits these, the browser never hears so, and they are sent again.
        page.route("**/api/decisions", lose_the_answer)
        press(6)
        page.unroute_all(behavior="wait")
        server.process.kill()
        press(12)
        expect(page.get_by_role("status").filter(has_text="unsent")).to_contain_text(
            "no connection"
        )
        page.goto("about:blank")
        with Server(entities.workspace.folder, port=server.port, worker=False):
            page.goto(f"{server.url}/entities")
            page.wait_for_selector(".row")
            press(10)
            page.reload()
            page.wait_for_selector(".row")
            press(10)
            expect(page.get_by_role("status").filter(has_text="Saved")).to_be_visible()
            seen = page.evaluate("JSON.parse(sessionStorage.seen)")

    assert len({item for item, *_ in seen}) == 50
    assert own_events(entities) == [(item, VALUES[key]) for item, key, _ in seen]
    for run in (seen[:30], seen[30:40], seen[40:]):
        assert [item for item, *_ in run[1:]] == [below for *_, below in run[:-1]], (
            "a row moved under the eye"
        )


def test_undo_works_by_key_and_after_a_refresh(page, entities):
    first = page.locator(".row[aria-current=true]").get_attribute("data-id")
    for key in "21z":
        page.keyboard.press(key)
    eventually(lambda: len(own_events(entities)) == 3)
    page.reload()
    page.wait_for_selector(".row")
    settled(page)
    # Its row has left the list, so the first Z only says what a second would undo.
    page.keyboard.press("z")
    expect(page.locator(".offered")).to_contain_text(entities.lookup().name(first))
    assert len(own_events(entities)) == 3
    page.keyboard.press("z")
    expect(page).to_have_url(re.compile(f"entity={first}"))
    eventually(lambda: own_events(entities)[-1] == (first, None))
    assert entities.own_answers("class:Anticoagulants") == {}


def test_keys_typed_into_a_field_label_nothing_and_a_stale_tab_is_told(page, entities):
    page.get_by_role("combobox", name="Add members").click()
    page.keyboard.type("123")
    page.keyboard.press("Escape")
    shown = page.locator(".row[aria-current=true]").get_attribute("data-id")
    entities.judge("Anticoagulants", shown, "member")
    page.keyboard.press("2")
    expect(page.get_by_text("changed in another tab")).to_be_visible()
    assert own_events(entities) == [(shown, "member")]


def test_the_name_box_completes_aliases_and_suggests_for_what_it_could_not(page, entities):
    box = page.get_by_role("combobox", name="Add members")
    box.fill("acetylsal")
    expect(page.get_by_role("option").first).to_have_text("acetylsalicylic acid → aspirin")
    page.keyboard.press("ArrowDown")
    assert not serious_faults(page)
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    expect(page.locator(".hint")).to_contain_text("4 members")
    settled(page)
    # As if Enter had come before the options.
    page.route("**/names", lambda route: route.fulfill(json=[]))
    box.fill("dalteparn")
    page.keyboard.press("Enter")
    suggested = page.get_by_role("button", name="dalteparin", exact=True)
    expect(suggested).to_be_visible()
    settled(page)
    suggested.click()
    expect(page.locator(".hint")).to_contain_text("5 members")
    settled(page)
    assert entities.terms("Anticoagulants")[-1] == "dalteparin"
