"""The class workbench, and the Models page's questions."""

from playwright.sync_api import expect

from medrounds.models.comparison import latest_comparison
from tests.support import Server, choose, eventually, settled, signed_in


def open_view(page, name):
    settled(page)
    page.get_by_role("radio", name=name, exact=True).click()
    settled(page)


def enter(page, label, text):
    page.get_by_role("textbox", name=label).fill(text)
    page.keyboard.press("Tab")
    settled(page)


def click(page, name):
    settled(page)
    page.get_by_role("button", name=name).click()
    settled(page)


def current(page):
    return page.locator(".row[aria-current=true]").get_attribute("data-id")


def test_each_view_records_what_was_asked(browser, entities):
    def judged(key="Anticoagulants"):
        return entities.classes.classes[key].judgements

    with (
        Server(entities.workspace.folder) as server,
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
        page.get_by_role("button", name="Undo", exact=True).click()
        eventually(lambda: "not_member" not in judged().values())

        open_view(page, "Synonyms")
        expect(page.locator(".hint")).to_contain_text("Merging makes")
        page.keyboard.press("1")
        eventually(lambda: entities.lookup().merged)

        open_view(page, "Classes")
        enter(page, "This class's name", "Blood thinners")
        page.get_by_role("button", name="Rename").click()
        eventually(lambda: entities.classes.find("Blood thinners"))
        settled(page)
        with page.expect_download() as download:
            page.get_by_role("link", name="Term list").click()
        assert download.value.path().read_text().startswith("warfarin\nCoumadin\n")
        choose(page, "Merge into", "Diuretics")
        page.get_by_role("button", name="Merge", exact=True).click()
        eventually(lambda: judged("Diuretics").get("e0") == "member")

        open_view(page, "Senses")
        choose(page, "Entity", "heparin")
        enter(page, "Name of the second sense", "another sense")
        page.get_by_role("button", name="Split off").click()
        eventually(lambda: entities.lookup().named("another sense"))
        assert list(entities.lookup().corpus.senses.values()) == ["e1"]


def test_a_worse_version_needs_a_reason_and_its_broken_examples_open(browser, entities):
    for name in entities.classes.table().query("depth == 1")["name"]:
        entities.judge(name, entities.expand_class(name, top=400)["id"].tolist()[-4:], "member")
    entities.train(quick=True, promote=False)
    assert latest_comparison(entities, 2, 1).measures[0].verdict() == "worse"
    with Server(entities.workspace.folder) as server, signed_in(browser, server, "/models") as page:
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
