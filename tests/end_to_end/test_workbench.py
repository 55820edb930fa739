"""The class workbench, and the Models page's questions."""

import pytest
from playwright.sync_api import expect

from medrounds.labelling import Decision
from medrounds.models.comparison import latest_comparison
from tests.support import Server, choose, eventually, serious_faults, settled, signed_in


def choose_view(page, name):
    if not (target := page.get_by_role("radio", name=name, exact=True)).count():
        page.get_by_role("button", name="More").click()
        target = page.get_by_role("menuitem", name=name)
    target.click()


def open_view(page, name):
    settled(page)
    choose_view(page, name)
    settled(page)


def enter(page, label, text):
    page.get_by_role("textbox", name=label).fill(text)
    page.keyboard.press("Tab")
    settled(page)


def click(page, name):
    settled(page)
    page.get_by_role("button", name=name).click()
    settled(page)


def select_text(page, text):
    """Drag the mouse over this text in the open document."""
    place = """(page, text) => {
      const start = page.textContent.indexOf(text), end = start + text.length, range = new Range();
      let at = 0;
      for (const { firstChild: node, textContent: { length } } of page.children) {
        if (at <= start && start < at + length) range.setStart(node, start - at);
        if (at < end && end <= at + length) range.setEnd(node, end - at);
        at += length;
      }
      const boxes = [...range.getClientRects()];
      return [[boxes[0].left + 1, boxes[0].top + 8], [boxes.at(-1).right - 1, boxes.at(-1).top + 8]];
    }"""
    page.locator(".page").click(position={"x": 4, "y": 4})
    start, end = page.locator(".page").evaluate(place, text)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def current(page):
    return page.locator(".row[aria-current=true]").get_attribute("data-id")


def test_each_view_records_what_was_asked(browser, entities):
    def judged(key="Anticoagulants"):
        return entities.classes.classes[key].judgements

    with (
        Server(entities.workspace.folder, worker=False) as server,
        signed_in(browser, server, "/entities?view=boundary") as page,
    ):
        page.wait_for_selector(".row")
        settled(page)
        between = current(page)
        page.keyboard.press("2")
        assert eventually(lambda: judged("Antiplatelet drugs").get(between)) == "member"
        assert judged()[between] == "hard_negative"

        open_view(page, "Map")
        expect(page.locator(".js-plotly-plot .point").first).to_be_visible()
        labels = page.locator(".js-plotly-plot .textpoint")
        label = labels.get_by_text(max(labels.all_text_contents(), key=len), exact=True)
        place = label.bounding_box()
        box = page.locator(".js-plotly-plot .nsewdrag").bounding_box()
        page.mouse.move(box["x"] + 5, box["y"] + 5)
        page.mouse.down()
        for across, down in [(0.5, 0.02), (0.5, 0.98), (0.01, 0.98)]:
            page.mouse.move(
                box["x"] + across * box["width"], box["y"] + down * box["height"], steps=4
            )
        page.mouse.up()
        selected = int(page.get_by_text("selected:").inner_text().split()[0])
        settled(page)
        page.get_by_role("button", name="Does not belong").click()
        eventually(lambda: list(judged().values()).count("not_member") == selected)
        settled(page)
        assert label.bounding_box() == pytest.approx(place, abs=2)
        page.get_by_role("button", name="Undo").click()
        eventually(lambda: "not_member" not in judged().values())

        open_view(page, "Synonyms")
        expect(page.locator(".hint")).to_contain_text("Merging keeps")
        page.keyboard.press("1")
        eventually(lambda: entities.lookup().merged)

        open_view(page, "Classes")
        enter(page, "This class's name", "Blood thinners")
        page.get_by_role("button", name="Rename").click()
        eventually(lambda: entities.classes.find("Blood thinners"))
        settled(page)
        with page.expect_download() as download:
            page.get_by_role("link", name="Term list").click()
        assert download.value.suggested_filename == "Blood thinners.csv"
        assert "Coumadin" in download.value.path().read_text().splitlines()[1]
        choose(page, "Merge into", "Diuretics")
        page.get_by_role("button", name="Merge", exact=True).click()
        eventually(lambda: judged("Diuretics").get("e0") == "member")

        open_view(page, "Senses")
        choose(page, "Entity", "heparin")
        enter(page, "Name of the second sense", "another sense")
        page.get_by_role("button", name="Split off").click()
        eventually(lambda: entities.lookup().named("another sense"))
        assert list(entities.lookup().corpus.senses.values()) == ["e1"]


def test_widgets_that_speak_in_one_tick_each_have_their_part_drawn_again(browser, entities):
    with (
        Server(entities.workspace.folder, worker=False) as server,
        signed_in(browser, server, "/entities") as page,
    ):
        page.wait_for_selector(".row")
        settled(page)
        entity = current(page)
        entities.record([Decision(entity, "class:Anticoagulants", "member")])
        page.evaluate("""() => {
          const widget = (key) =>
            document.querySelector(`.st-key-${key} [data-testid=stBidiComponentIsolated]`).shadowRoot.widget;
          widget("labeler").tellPython("place", {});
          widget("refresher-class").tellPython("saved", 1);
        }""")
        expect(page.get_by_text("Latest members")).to_contain_text(entities.lookup().name(entity))


def test_terms_are_rejected_typed_selected_and_corrected(browser, entities):
    def members():
        return entities.terms("Anticoagulants")

    with (
        Server(entities.workspace.folder, worker=False) as server,
        signed_in(browser, server, "/entities") as page,
    ):
        page.wait_for_selector(".row")
        settled(page)
        rejected = current(page)
        page.keyboard.press("4")
        eventually(lambda: rejected in entities.ranker().non_terms)
        accepted = entities.lookup().name(current(page))
        page.keyboard.press("1")
        expect(page.get_by_text("Latest members")).to_contain_text(accepted)
        before, box = entities.log_length, page.get_by_role("combobox", name="Add members")
        for typed, said in [
            ("warfarin", "is a member already"),
            ("hepparin", "No document mentions"),
        ]:
            box.fill(typed)
            page.get_by_role("option").first.wait_for()
            page.keyboard.press("Enter")
            expect(page.get_by_text(said).first).to_be_visible()
        expect(page.locator(".chip")).to_have_count(0)
        assert entities.log_length == before

        page.get_by_role("button", name="Close", exact=True).click()
        open_view(page, "Documents")
        select_text(page, "dose of warf")
        click(page, "Replace “warfarin”")
        assert "dose of warfarin" in members() and "warfarin" not in members()
        expect(page.locator(".page mark.own").first).to_have_text("dose of warfarin")
        select_text(page, "INR")
        click(page, "Add as a member")
        expect(page.locator(".page mark.own").nth(1)).to_have_text("INR")
        assert serious_faults(page) == []


def test_a_worse_version_needs_a_reason_and_its_broken_examples_open(browser, entities):
    for name in entities.classes.table().query("depth == 1")["name"]:
        entities.judge(name, entities.expand_class(name, top=400)["id"].tolist()[-4:], "member")
    entities.train(quick=True, promote=False)
    assert latest_comparison(entities, 2, 1).measures[0].verdict() == "worse"
    with (
        Server(entities.workspace.folder, worker=False) as server,
        signed_in(browser, server, "/models") as page,
    ):
        expect(page.get_by_text("Worse than")).to_be_visible()
        click(page, "Promote")
        click(page, "Promote it")
        page.get_by_text("Give a reason").wait_for()
        assert entities.models.live_number() == 1
        enter(page, "Why should it go live", "A trial")
        click(page, "Promote it")
        page.get_by_text("Version 2 is live").wait_for()
        assert entities.models.promotions()["reason"].iloc[-1] == "A trial"
        open_view(page, "Fixed and broken")
        page.get_by_role("link", name="∈").last.click()
        page.get_by_text("Does it belong in").wait_for()
