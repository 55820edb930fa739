"""Importing again and taking it back, in a browser."""

from playwright.sync_api import expect

from tests.data.files import write_files
from tests.data.test_page import page, press, shows, view  # noqa: F401
from tests.support import eventually, settled

HEADER = "id,question,answer,label\n"


def test_the_page_shows_what_differs_asks_and_takes_it_back(page, workspace, tmp_path):  # noqa: F811
    files = {
        "old/pairs.csv": HEADER + "1,咳嗽吃什么,可以吃梨,1\n2,头痛怎么办,多休息,0",
        "pairs.csv": HEADER + "1,咳嗽吃什么,少抽烟,\n2,头痛怎么办,多休息,1",
    }
    write_files(tmp_path, files)
    pairs = workspace.import_dataset("qa", tmp_path / "old/pairs.csv", name="pairs")
    pairs.judge("1", "no_match")
    view(page, "Questions and answers")
    page.locator("input[type=file]").first.set_input_files(tmp_path / "pairs.csv")
    expect(page.get_by_placeholder("pairs")).to_be_visible()
    press(page, "Check the files")
    shows(page, "Items among those that people have labelled: 1.")
    shows(page, "Imported labels that these files change: 1.")
    expect(page.get_by_role("button", name="Import", exact=True).last).to_be_disabled()
    view(page, "Replace what differs")
    press(page, "Import")
    shows(page, "Items replaced: 1. Imported labels changed: 1.")
    assert pairs.labels()[["item", "value"]].to_numpy().tolist() == [["2", "match"]]

    view(page, "Earlier imports")
    press(page, "Take back")
    press(page, "Take back import 2")
    shows(page, "Import 2 was taken back")
    assert pairs.texts("1")[1] == "可以吃梨" and pairs.own_answers("match") == {"1": "no_match"}


def test_a_key_pressed_on_a_replaced_item_is_not_saved(page, workspace, tmp_path):  # noqa: F811
    def bring(answer):
        write_files(tmp_path, {"pairs.csv": f"{HEADER}1,咳嗽吃什么,{answer},"})
        return workspace.import_dataset("qa", tmp_path / "pairs.csv", name="t", replace=True)

    def judge():
        settled(page)
        page.get_by_role("button", name="No match").first.click()

    pairs = bring("可以吃梨")
    pairs.queues.create("all", "match", overlap=0, hides_model=False)
    page.goto(page.url.split("/data")[0] + "/work")
    shows(page, "可以吃梨")
    bring("少抽烟")
    judge()
    shows(page, "An import has replaced this item")
    assert pairs.labels().empty
    page.reload()
    shows(page, "少抽烟")
    judge()
    eventually(lambda: pairs.own_answers("match") == {"1": "no_match"})
