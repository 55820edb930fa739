import re
import shutil

import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from medrounds import Workspace
from medrounds.contract.cases import Passage
from medrounds.stories import document, feedback
from medrounds.stories.story import Stories
from tests.support import (
    Server,
    cancel_waiting_runs,
    click,
    eventually,
    serious_faults,
    settled,
    signed_in,
)


@pytest.fixture(scope="module")
def served(told_folder, tmp_path_factory):
    folder = shutil.copytree(told_folder, tmp_path_factory.mktemp("served") / "all", symlinks=True)
    cancel_waiting_runs(workspace := Workspace(folder))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEDROUNDS_START_WORKER", "false")
        server = Server(folder)
    with server:
        yield server, workspace


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def faults(page):
    """The deck is not a Streamlit widget, so it borrows the mark by which axe-core finds those."""
    page.evaluate("document.body.dataset.testid = 'stBidiComponentIsolated'")
    return serious_faults(page)


def test_a_clinician_answers_by_link_and_it_reaches_review(browser, served):
    server, workspace = served
    with signed_in(browser, server, "/present?story=2&view=share") as page:
        settled(page)
        preview = page.frame_locator("iframe").locator("body")
        expect(preview).to_contain_text("Fernhill")
        create = page.get_by_role("button", name="Create a read-only link")
        approve = page.get_by_text("I have read every case")
        expect(create).to_be_disabled()
        click(approve)
        expect(create).to_be_enabled()
        settled(page)
        page.get_by_label("More words to hide").fill("Fernhill")
        press(page, "Enter")
        expect(preview).not_to_contain_text("Fernhill")
        expect(create).to_be_disabled()
        click(approve)
        expect(create).to_be_enabled()
        settled(page)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download as one HTML file").click()
        assert "Fernhill" not in download.value.path().read_text("utf-8")
        click(create)
        link = page.locator("code").inner_text().strip()

        with browser.new_context() as stranger:
            visitor = stranger.new_page()
            assert "Fernhill" not in visitor.goto(link).text()
            visitor.get_by_label("Your name").fill("Lin")
            press(visitor, "Enter")
            case = visitor.locator("section.shown")
            for giveaway in (".heat", ".report", ".note", ".answers >> nth=0"):
                expect(case.locator(giveaway)).to_be_hidden()
            case.get_by_label("A comment").fill("Hard to see")
            press(visitor, "ArrowRight", "f", "Escape", "2", "Enter")
            expect(case.get_by_role("status")).to_contain_text("Saved for a reviewer")
            expect(case.locator(".yours").first).to_contain_text("No")
            expect(case.locator(".heat")).to_be_visible()

            press(visitor, "ArrowRight")
            stranger.set_offline(True)
            press(visitor, "1", "Enter")
            expect(case.get_by_role("status")).to_contain_text("Not sent")
            stranger.set_offline(False)
            case.get_by_role("button", name="Send").click()
            expect(case.get_by_role("status")).to_contain_text("Saved for a reviewer")

            click(page.get_by_role("button", name="Withdraw the link"))
            eventually(lambda: visitor.reload().status == 404)

        patients = workspace.dataset("sample-patients")
        page.goto(f"{server.url}/review?dataset={patients.id}&view=feedback")
        expect(page.get_by_text("Lin, by link")).to_be_visible()
        expect(page.get_by_text("Hard to seef")).to_be_visible()
        settled(page)
        assert patients.models.unlearned_corrections() == 0
        click(page.get_by_role("button", name="Make it my ruling"))
        expect(page.get_by_text("Made a ruling")).to_be_visible()
        assert patients.timeline("ZK-4471")[-1].findings()["effusion"] == "absent"
        assert len(feedback.waiting(workspace.dataset("sample-qa"))) == 1


def test_nothing_that_was_said_is_dropped_or_asked_twice(browser, served):
    server, workspace = served
    patients, pairs = (workspace.dataset(f"sample-{task}") for task in ("patients", "qa"))
    story = Stories(workspace).create("Jumps")
    story.pin(patients, "Phantom 01", finding="effusion")
    for pair in ("s2", "s3"):
        story.pin(pairs, pair)
    link = server.url + story.edition().link()

    def said():
        replies = [each.content for ds in (patients, pairs) for each in feedback.waiting(ds)]
        return [
            (each.item, [answer.given for answer in each.answers], each.comment, each.is_blind)
            for each in replies
            if each.name == "Jo"
        ]

    with browser.new_context() as context:
        page = context.new_page()
        case = page.locator("section.shown")
        page.goto(link)
        page.get_by_label("Your name").fill("Jo")
        press(page, "Enter", "1")
        page.locator(".place").nth(1).click()
        case.get_by_label("A comment").fill("No answer from me")
        page.get_by_role("button", name="Next").click()
        press(page, "2", "Enter")
        case.get_by_label("A comment").fill("The last word")
        expect(page.locator(".unsent")).to_have_count(0)
        page.reload()
        expected = [
            (story.cases()[0].item, ["present"], "", True),
            ("s2", [], "No answer from me", True),
            ("s3", ["no_match"], "The last word", True),
        ]
        eventually(lambda: said() == expected)
        expect(case.locator(".yours")).to_contain_text("No")
        expect(case.locator(".choices")).to_be_hidden()
        expect(case.get_by_label("A comment")).to_have_value("The last word")

        other = context.new_page()
        other.goto(f"{link}#0")
        other.get_by_label("Your name").fill("Jo")
        press(other, "Enter", "End", "1")
        eventually(lambda: said() == [*expected, ("s3", ["match"], "", False)])

        press(page, "Home")
        page.get_by_role("button", name="Start again").click()
        expect(page.locator(".case.asking")).to_have_count(3)


@pytest.mark.parametrize("arrives", [True, False])
def test_typing_while_an_answer_is_on_its_way_leaves_a_true_status(browser, served, arrives):
    server, workspace = served
    story = Stories(workspace).create(f"Slow line {arrives}")
    story.pin(workspace.dataset("sample-qa"), "s2")
    with browser.new_context() as context:
        page, held = context.new_page(), []
        page.route("**/answers", lambda route: held.append(route))
        page.goto(f"{server.url}{story.edition().link()}#1")
        with page.expect_request("**/answers"):
            press(page, "1")
        case = page.locator("section.shown")
        case.get_by_label("A comment").fill("Typed meanwhile")
        status, words = case.get_by_role("status"), page.evaluate("({...document.body.dataset})")
        expect(status).to_have_text(words["sending"])
        held[0].fulfill(status=200 if arrives else 503)
        expect(status).to_have_text("" if arrives else words["unsent"])
        expect(page.locator(".unsent")).to_have_count(0 if arrives else 1)


def test_the_blind_screen_is_the_same_whatever_the_answer(browser, served):
    case = Stories(served[1]).get(2).cases()[0]
    poll, *_ = case.polls
    screens = []
    with browser.new_context() as context:
        for answer, score in [("present", 0.9), ("absent", 0.1)]:
            telling = case.replace(
                polls=[poll.replace(model=answer, label=answer, score=score), *case.polls[1:]],
                credit=f"CC BY · https://example.org/effusion-{answer}",
                header=[f"effusion-{answer}-12"],
                note=answer,
                reports=[Passage(text=f"Effusion {answer}.")],
                standing="best" if answer == "present" else "failing",
                pictures=[p.replace(boxes=[[9, 9, 99 * score, 99]]) for p in case.pictures],
            )
            page = context.new_page()
            page.set_content(document.with_script(document.render("T", [telling], is_masked=False)))
            press(page, "ArrowRight", "1")
            screens.append((page.locator("body").aria_snapshot(), page.screenshot()))
            press(page, "Enter")
            expect(page.get_by_text(telling.credit)).to_be_visible()
    assert screens[0] == screens[1]


def test_a_link_opens_that_story_alone(served):
    server, workspace = served
    path = Stories(workspace).get(1).edition().link()
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        opened = client.get(path)
        assert (opened.status_code, opened.headers["cache-control"]) == (200, "no-store")
        assert not client.cookies
        for closed in ("/", "/stories/1", "/present"):
            assert client.get(closed).status_code == 401
        for unknown in ("/shared/", path + "x", path + "/static/index.html"):
            assert client.get(unknown).status_code == 404
        assert client.post(path + "/answers", content="{").status_code == 400
        assert client.post(path + "/answers", content="x" * 30_000).status_code == 413


@pytest.mark.parametrize("options", [{}, {"locale": "zh-CN", "color_scheme": "dark"}])
def test_the_sample_story_is_stepped_through_by_keys(browser, served, options):
    server, workspace = served
    count = len(Stories(workspace).get(1).cases())
    with signed_in(browser, server, "/present?story=1", **options) as page:
        click(page.locator("a.start"))
        expect(page.locator("h1")).to_contain_text("三个模型" if options else "Three models")
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for number in range(1, count + 1):
            press(page, "ArrowRight")
            expect(page.locator(".place[aria-current]")).to_have_text(str(number))
            assert faults(page) == []
            press(page, "Enter")
            expect(page.locator(".shown .performance")).to_contain_text(re.compile(r"\d+%.+\d+%"))
            assert faults(page) == []
        assert [url for url in requests if not url.startswith("data:")] == []
        page.reload()
        expect(page.locator(".place[aria-current]")).to_have_text(str(count))


def test_the_file_works_offline_prints_and_gives_pngs(browser, served, tmp_path):
    path = Stories(served[1]).get(2).edition().export(tmp_path / "story.html")
    with browser.new_context(offline=True, viewport={"width": 1366, "height": 768}) as context:
        page, problems = context.new_page(), []
        page.on("console", lambda line: problems.append(line.text))
        page.on("pageerror", problems.append)
        page.goto(path.as_uri())

        def png():
            with page.expect_download() as download:
                press(page, "s")
            return np.asarray(Image.open(download.value.path()).convert("RGB")).astype(int)

        def coloured(pixels):
            return (pixels[..., 0] - pixels[..., 1] > 40).sum()

        press(page, "ArrowRight")
        plain = png()
        assert ((plain > 40) & (plain < 200)).mean() > 0.1
        press(page, "Enter")
        assert coloured(png()) > 1000 > coloured(plain)
        for _ in range(2):
            press(page, "ArrowRight")
            assert png().min() < 60
        names = page.locator(".shown li .candidate > b")
        asked = names.all_inner_texts()
        press(page, "Enter")
        ranked = [ask.about for ask in Stories(served[1]).get(2).cases()[2].polls]
        assert names.all_inner_texts() == ranked != asked

        page.emulate_media(media="print")
        expect(page.locator(".performance:visible")).to_have_count(3)
        expect(page.locator("button:visible")).to_have_count(0)
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(prefer_css_page_size=True))) == 3
        assert problems == []


def test_a_story_is_built_from_offers_and_from_each_page(browser, served):
    server, workspace = served
    with signed_in(browser, server, "/present") as page:
        click(page.get_by_role("button", name="New story"))
        settled(page)
        page.get_by_label("Title of the new story").fill("*Monday*")
        click(page.get_by_role("button", name="Create the story"))
        settled(page)
        story = Stories(workspace).get("*Monday*")
        press(page, "Escape")
        click(page.locator("[class*=st-key-act-present-pin] button").first)
        eventually(story.cases)
        for count, task in enumerate(("entities", "qa", "patients"), 2):
            page.goto(f"{server.url}/{task}")
            click(page.get_by_role("button", name="Pin to a story"))
            settled(page)
            if task == "patients":
                page.get_by_role("combobox", name="The finding to ask about").click()
                scored = workspace.dataset("sample-patients").live_model().model.knowledge.findings
                expect(page.get_by_role("option")).to_have_count(len(scored))
                page.get_by_role("option").first.click()
            page.get_by_label("Note, shown with").fill(f"From {task}")
            click(page.get_by_role("dialog").get_by_role("button", name="Pin"))
            expect(page.get_by_text("Pinned to")).to_be_visible()
            assert len(story.cases()) == count
        page.goto(f"{server.url}/present")
        click(page.get_by_role("button", name="Up", exact=True).last)
        settled(page)
        eventually(lambda: story.cases()[2].task == "patients")
        assert [case.note for case in story.cases()[1:]] == [
            "From entities",
            "From patients",
            "From qa",
        ]
