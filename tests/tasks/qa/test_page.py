"""The QA page in a real browser."""

import pytest
from playwright.sync_api import expect

from pages.tasks.qa.wording import percent
from tests.support import Server, choose, click, eventually, serious_faults, settled, signed_in

PORRIDGE = ("感冒", "宜吃", "粥")


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    monkeypatch.setenv("MEDROUNDS_START_WORKER", "false")


def cells(page, side, kind=""):
    return page.locator(f".texts section[aria-label={side}] .lines > .cell{kind}")


def panel(page, name):
    page.get_by_role("radio", name=name, exact=True).click()
    settled(page)


def test_a_page_that_is_asked_for_during_a_slow_action_shows_its_outcome(untrained, browser):
    workspace = untrained.workspace
    with Server(workspace.folder) as server, signed_in(browser, server, "/qa") as page:
        train = page.get_by_role("button", name="Train a model")
        train.wait_for()
        settled(page)
        with workspace.write():  # The action has to wait for the database.
            for target in (train, page.get_by_role("radio", name="Ask", exact=True)):
                target.click()
                page.wait_for_timeout(1500)
        expect(page.get_by_text("Training has started.")).to_be_visible(timeout=20_000)
        expect(train).to_have_count(0)


def test_inspect_try_and_correct_a_pair(trained, browser):
    explained = trained.explain(*trained.texts("s1"))
    with Server(trained.workspace.folder) as server, signed_in(browser, server, "/qa") as page:
        expect(page.locator(".score.stored")).to_have_text(
            f"Match, score {explained.probability:.0%}"
        )
        best = explained.meetings.table().iloc[0]
        met = page.locator(".meetings .part").first
        expect(met).to_have_text(f"{best.question} ↔ {best.answer}{best.amount:+.2f}")
        met.hover()
        assert set(cells(page, "Answer", ".lit").all_text_contents()) == set(best.answer)
        page.get_by_role("checkbox", name="Show the masks").check()
        expect(page.get_by_text("Words cut by rjieba")).to_be_visible()
        shown = [
            *cells(page, "Question").all_text_contents(),
            *cells(page, "Answer").all_text_contents(),
        ]
        columns = (
            explained.question + explained.answer,
            explained.question_mask,
            explained.answer_mask,
            explained.mask,
        )
        assert shown == ["".join(map(str, column)) for column in zip(*columns, strict=True)]
        expect(cells(page, "Question", ".tail")).to_have_count(3)

        settled(page)
        page.get_by_role("checkbox", name="感冒 –宜吃→ 粥").uncheck()
        expect(page.locator(".score.trial")).to_be_visible()
        expect(cells(page, "Question", ".tail")).to_have_count(2)
        settled(page)
        assert trained.pair("s1").wrong_triples == frozenset(), "a what-if saves nothing"
        page.get_by_role("button", name="Switch all on").click()
        expect(page.locator(".score.trial")).to_have_count(0)
        settled(page)

        # After the injected tails, so the offsets must be those of the original text.
        own = cells(page, "Question", ":not(.tail)")
        own.nth(11).hover()
        page.mouse.down()
        own.nth(12).hover()
        page.mouse.up()
        expect(page.locator(".keywords .annotator")).to_have_text("比较")
        settled(page)
        page.get_by_role("button", name="Wrong here: 感冒 –宜吃→ 粥").click()
        expect(page.get_by_text("Marked wrong for this pair.")).to_be_visible()
        assert (trained.pair("s1").added, trained.pair("s1").wrong_triples) == (
            ("比较",),
            {PORRIDGE},
        )

        settled(page)
        assert not serious_faults(page)

        panel(page, "Attention")
        expect(page.locator(".heatmaplayer image")).to_be_in_viewport()
        panel(page, "Edit the text")
        page.get_by_role("textbox", name="Answer").fill("<b>骨折</b>要打石膏。" * 15)
        page.get_by_role("button", name="Try this text").click()
        expect(page.locator(".score.trial")).to_contain_text("No match")
        expect(cells(page, "Answer", ".cut")).to_have_count(14 * 15 - 128)

        settled(page)
        page.keyboard.press("Escape")
        second = trained.items()["id"][1]
        steps = page.evaluate("history.length")
        for key in "13":
            page.keyboard.press(key)
        eventually(lambda: trained.answers_about(second).get("match") == "hard_negative")
        third = trained.items()["id"][2]
        page.wait_for_url(f"**item={third}*")
        settled(page)
        assert page.evaluate("history.length") == steps, "Back must not step through the pairs"
        judged = page.locator(f".row[data-id='{second}']")
        expect(judged.locator(".note")).to_have_text("Label: hard negative")
        score = trained.score([trained.texts(second)])["probability"][0]
        expect(judged.locator(".title")).to_have_text(percent(score))
        page.reload()
        expect(page.locator(".row[aria-current=true]")).to_have_attribute("data-id", third)
        expect(page.locator(".score.stored")).to_be_visible()
        settled(page)

        choose(page, "Queue", "Confusions")
        expect(page.get_by_text("proposed by the model")).to_be_visible()
        settled(page)
        current = page.locator(".row[aria-current=true]")
        expect(current).to_have_attribute("data-id", trained.find("confusions")["id"].iloc[0])
        expect(page.locator(".score.stored")).to_contain_text(
            current.locator(".title").inner_text()
        )

        panel(page, "Ask")
        page.get_by_role("textbox", name="Question").fill("痛风可以喝啤酒吃火锅吗")
        page.keyboard.press("Enter")
        expect(page.locator(".texts section[aria-label=Answer]")).to_contain_text("锅")
        settled(page)
        page.reload()
        last = page.locator(".st-key-qa-answer-4")
        click(last.get_by_role("button", name="Hard negative", exact=True))
        expect(last).to_contain_text("Label: hard negative")
        assert trained.items().iloc[-1]["answer"] == last.get_by_test_id("stText").inner_text()
        settled(page)

        panel(page, "Graph")
        first = trained.worklist().iloc[0]
        expect(page.locator(".row[aria-current=true] .title")).to_have_text(first["name"])
        settled(page)
        page.keyboard.press("1")
        eventually(lambda: trained.facts().get(first["question"]) is False)


def test_without_a_model_or_a_graph_the_page_still_shows_and_takes_knowledge(
    workspace, write_table, browser
):
    rows = [
        (f"p{at}", f"😀着凉{at}天了吃什么", "![x](http://127.0.0.1:1/x) 喝粥") for at in range(70)
    ]
    workspace.import_dataset(
        "qa", write_table("a.csv", rows, ["id", "question", "answer"]), name="bare"
    )
    with Server(workspace.folder) as server, signed_in(browser, server, "/qa?item=p5") as page:
        expect(page.get_by_text("No model is trained yet")).to_be_visible()
        expect(page.locator(".score")).to_have_count(0)
        settled(page)
        panel(page, "Add knowledge")
        forms = {
            "Add the triple": dict(zip(["Head", "Relation", "Tail"], PORRIDGE, strict=True)),
            "Add the synonym": {"Synonym": "着凉", "Standard name": "感冒"},
        }
        for button, fields in forms.items():
            for name, text in fields.items():
                page.get_by_role("textbox", name=name, exact=True).fill(text)
            page.get_by_role("button", name=button).click()
            expect(page.get_by_role("textbox", name=name, exact=True)).to_have_value("")
            settled(page)
        panel(page, "Add knowledge")  # Closes it.
        expect(page.get_by_text("Through the alias “着凉”.")).to_be_visible()
        expect(cells(page, "Question").nth(3)).to_have_text("粥")

        click(page.get_by_role("button", name="Show more"))
        expect(page.locator(".row")).to_have_count(60)
        settled(page)
        for item in ("p25", "p45"):  # Past the rows that the page first sent.
            expect(page.locator(f".row[data-id={item}]")).to_be_attached()
            for _ in range(20):
                page.keyboard.press("ArrowDown")
            page.wait_for_url(f"**item={item}*")
            settled(page)
