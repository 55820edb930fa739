"""The whole loop, as an annotator meets it."""

from playwright.sync_api import expect

from medrounds.tasks.entities import sample
from tests.support import Server, choose, click, eventually, settled, signed_in


def press(page, role, name, **options):
    click(page.get_by_role(role, name=name, **options))


def runs_ended(dataset):
    """A run may first have to download its models, which takes longer than a page may."""
    eventually(lambda: dataset.runs.all() and not dataset.runs.active(), 600)


def test_import_expand_correct_retrain_promote(browser, workspace, entity_cache, tmp_path):
    workspace.cache.symlink_to(entity_cache)
    corpus = sample.write(tmp_path)[0]
    with Server(workspace.folder) as server, signed_in(browser, server, "/data") as page:
        page.locator("input[type=file]").first.set_input_files(
            [corpus / f"{n}.jsonl" for n in ("entities", "sentences", "classes")]
        )
        expect(page.get_by_role("button", name="Check the files")).to_be_enabled()
        click(page.get_by_text("More files and options"))
        click(page.get_by_text("for scoring only"))
        settled(page)
        page.get_by_role("textbox", name="Name").fill("wards")
        page.keyboard.press("Enter")
        click(page.get_by_role("button", name="Check the files"))
        press(page, "button", "Import", exact=True)
        press(page, "link", "Open it")
        runs_ended(workspace.dataset("wards"))
        # When the contexts have been read, the page is drawn anew.
        expect(page.get_by_text("Ranked by pretrained models")).to_be_visible()
        expect(page.get_by_role("progressbar")).to_have_count(0)
        settled(page)

        choose(page, "Seeds", "Coumadin")
        expect(page.locator(".hint")).to_contain_text("1 member")
        seeds = page.get_by_role("combobox", name="Seeds")
        seeds.fill("hepparin")
        expect(page.get_by_role("option").first).to_have_text("heparin")
        page.keyboard.press("ArrowDown")
        page.keyboard.press("Enter")
        page.keyboard.press("Escape")
        expect(page.locator(".hint")).to_contain_text("2 members")
        settled(page)
        dataset, decided = workspace.dataset("wards"), {}
        for key, value in [("1", "member"), ("2", "not_member"), ("3", "hard_negative")]:
            decided[page.locator(".row[aria-current=true]").get_attribute("data-id")] = value
            page.keyboard.press(key)
        page.keyboard.press("a")
        selected = page.locator(".row:has(input:checked)").evaluate_all(
            "rows => rows.map(row => row.dataset.id)"
        )
        page.get_by_role("button", name="1 Member").or_(page.locator(".toolbar .yes")).first.click()
        settled(page)
        page.get_by_role("textbox", name="Save as a class").fill(
            "**thinners** ![x](http://127.0.0.1:9/x)"
        )
        click(page.get_by_role("button", name="Save", exact=True))
        found = eventually(lambda: dataset.classes.find("**thinners** ![x](http://127.0.0.1:9/x)"))
        assert len(selected) > 2
        assert found.judgements == dict.fromkeys(["e0", "e1", *selected], "member") | decided

        press(page, "link", "Models")
        press(page, "button", "Quick retrain")
        settled(page)
        runs_ended(dataset)
        expect(page.get_by_text("changed by")).to_contain_text("No training")
        expect(page.locator(".js-plotly-plot")).to_be_visible()
        press(page, "button", "Promote")
        if dataset.models.version(1).measures[0].verdict() == "worse":
            page.get_by_role("textbox", name="Why should it go live").fill("To try it")
            press(page, "button", "Promote it")
        expect(page.get_by_text("Version 1 is live")).to_be_visible()
        expect(page.get_by_text("0 corrections not yet learned")).to_be_visible()
        press(page, "link", "Entities")
        expect(page.get_by_text("Ranked by version 1")).to_be_visible()
        press(page, "link", "Models")
        press(page, "button", "Roll back")
        expect(page.get_by_text("No version is live")).to_be_visible()
