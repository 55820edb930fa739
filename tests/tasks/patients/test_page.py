import io
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from medrounds import Workspace
from tests.support import Server, click, eventually, serious_faults, settled, signed_in
from tests.team.people import join, vote

CURRENT = ".pane[data-role=current][data-view='0']"
PRIOR = ".pane[data-role=prior][data-view='0']"


@pytest.fixture(scope="module")
def served(trained_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "workspace"
    shutil.copytree(trained_folder, folder, symlinks=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEDROUNDS_START_WORKER", "false")
        with Server(folder) as server:
            yield server, Workspace(folder).dataset("sample-patients")


@pytest.fixture
def page(browser, served):
    with signed_in(browser, served[0], "/patients") as opened:
        opened.locator(".series button").first.wait_for()
        opened.get_by_role("button", name="Pin to a story").wait_for()
        settled(opened)
        yield opened


def press(page, name):
    click(page.get_by_role("button", name=name).first)


def picture(page, selector):
    return np.asarray(
        Image.open(io.BytesIO(page.locator(selector).screenshot())).convert("RGB"), int
    )


def test_the_viewer_moves_without_the_server(page):
    expect(page.get_by_text("Research use, not for diagnosis")).to_be_in_viewport()
    expect(page.locator(f"{CURRENT} .note")).to_contain_text("Synthetic")
    expect(page.locator(".visit")).to_have_count(8)
    expect(page.get_by_role("button", name="Pin to a story")).to_be_in_viewport(ratio=1)
    assert "Phantom" not in page.url
    page.route("**/api/patients/*/charts/**", lambda route: route.abort())
    page.keyboard.press("ArrowLeft")
    expect(page.locator(f"{CURRENT} .title")).to_contain_text("Day 69")
    expect(page.locator(f"{PRIOR} .title")).to_contain_text("Day 62")
    expect(page.locator(f"{PRIOR} img")).to_have_js_property("complete", True)
    before = page.locator(f"{PRIOR} .stage").bounding_box()["width"]
    page.locator(CURRENT).hover()
    page.mouse.wheel(0, -150)
    eventually(lambda: page.locator(f"{PRIOR} .stage").bounding_box()["width"] > 1.3 * before)
    plain = picture(page, PRIOR)[90:110, 190:230].mean()
    page.keyboard.press("i")
    assert picture(page, PRIOR)[90:110, 190:230].mean() == pytest.approx(255 - plain, abs=3)
    page.keyboard.press("i")
    page.get_by_label("Level", exact=True).fill("0.8")
    expect(page.get_by_role("spinbutton", name="Level")).to_have_value("204")
    assert picture(page, PRIOR)[90:110, 190:230].mean() < plain - 20


def test_a_word_lights_its_lesion_and_says_what_that_is_worth(page):
    click(page.locator(".word", has_text="consolidation"))
    expect(page.locator(".card")).to_contain_text("usual location")
    expect(page.locator(".thumbnail .heat")).to_have_count(8)
    page.keyboard.press("v")
    expect(page.locator(".card")).to_contain_text("This map rests on version 1.")
    shot, box = picture(page, CURRENT), page.locator(f"{CURRENT} .mark.drawn").bounding_box()
    corner = page.locator(CURRENT).bounding_box()
    warmth = shot[..., 0] - shot[..., 2]
    y, x = np.argwhere(warmth > 0.8 * warmth.max()).mean(0)
    assert 0 < corner["x"] + x - box["x"] < box["width"]
    assert 0 < corner["y"] + y - box["y"] < box["height"]
    assert serious_faults(page) == []
    press(page, "Test by hiding")
    expect(page.locator(".card")).to_contain_text("With the hot region hidden")
    page.get_by_label("Leave the lateral out").check()
    page.get_by_label("Type a phrase").fill("<b>zebra</b>")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_contain_text("“<b>zebra</b>”")
    expect(page.locator(".card")).to_contain_text("never learned this phrase")
    click(page.locator(CURRENT))
    expect(page.locator(".card")).to_contain_text("Words for this patch")
    press(page, "Weights")
    expect(page.locator(f"{CURRENT} .heat")).to_be_visible()
    press(page, "Alignment")
    expect(page.locator(".alignment .error")).to_have_count(8)
    press(page, "Similar")
    click(page.locator(".similar button").first)
    expect(page.locator(".header")).not_to_contain_text("Phantom 01")


def test_corrections_are_saved_and_survive_a_refresh(page, served):
    dataset = served[1]

    def corrected():
        labels = dataset.labels().query("source != 'import'")
        return {
            q.partition("@")[0]: v for q, v in zip(labels["question"], labels["value"], strict=True)
        }

    press(page, "Phantom 02")
    expect(page.locator(".header")).to_contain_text("Phantom 02")
    page.locator(".series button").first.wait_for()
    click(page.locator(".chips button", has_text="nodule"))
    page.locator(".legend").wait_for()
    page.keyboard.press("2")
    page.keyboard.press("+")
    page.keyboard.press("b")
    stage = page.locator(f"{CURRENT} .stage").bounding_box()
    for share, act in ((0.3, page.mouse.down), (0.6, page.mouse.up)):
        page.mouse.move(stage["x"] + share * stage["width"], stage["y"] + share * stage["height"])
        act()
    press(page, "Correct the text")
    page.get_by_label("Report text").fill("Zebra sign 🦓 and a nodule.")
    press(page, "Save")
    expect(page.locator(".panels .report")).to_have_text("Zebra sign 🦓 and a nodule.")
    press(page, "Findings")
    # The model's answers move the rows when they come.
    expect(page.locator(".finding", has_text="Model:").first).to_be_visible()
    click(page.get_by_role("group", name="mass", exact=True).get_by_role("button", name="Present"))
    click(page.get_by_role("group", name="prior: overall").get_by_role("button", name="Stable"))
    assert serious_faults(page) == []
    page.locator(CURRENT).hover()
    click(page.locator(f"{CURRENT} .wrong-view"))
    eventually(lambda: corrected().get("view") == "lateral")
    expect(page.locator(f"{CURRENT} .stage")).to_be_hidden()
    page.keyboard.press("z")
    eventually(lambda: "view" not in corrected())

    found = corrected()
    assert found["box:nodule"][0] == pytest.approx([60, 67, 60, 67], abs=2)
    assert found["map:nodule"]["right"] is False
    assert (found["finding:mass"], found["progression:overall"]) == ("present", "stable")
    assert "Zebra" not in dataset.history().to_csv()
    page.reload()
    expect(page.locator(".panels .report")).to_contain_text("Zebra sign")
    expect(page.locator(f"{CURRENT} .mark.drawn span")).to_have_text("nodule")


def test_the_panes_fit_the_images_and_one_can_fill_the_view(page):
    def sides():
        return [stage.bounding_box()["height"] for stage in page.locator(".stage").all()]

    assert len(sides()) == 4 and min(sides()[:2]) > 330
    page.locator(".pane[data-role=current][data-view='1']").dblclick()
    expect(page.locator(".pane .title")).to_have_text([re.compile("Current.*Lateral")])
    assert sides()[0] > 480
    page.keyboard.press("Escape")
    expect(page.locator(".pane")).to_have_count(4)


def test_the_prior_is_laid_over_the_current_image_with_a_map_of_change(page):
    click(page.locator(".chips button", has_text="consolidation"))
    page.keyboard.press("c")
    both = ".pane[data-role=both]"
    expect(page.locator(f"{both} .aligned img")).to_be_visible()
    expect(page.locator(f"{CURRENT} .heat")).to_be_visible()
    expect(page.locator(".card")).to_contain_text("The current image's map alone")
    expect(page.locator(".card")).to_contain_text("Model: ")
    page.get_by_label("Wipe").fill("1")
    prior = picture(page, f"{both} .stage")
    page.get_by_label("Wipe").fill("0")
    assert abs(prior - picture(page, f"{both} .stage")).mean() > 1
    assert serious_faults(page) == []


def test_a_report_that_is_being_corrected_stays_with_its_patient(page):
    press(page, "Correct the text")
    page.get_by_label("Report text").fill("Half a thought")
    press(page, "Phantom 03")
    expect(page.locator(".header")).to_contain_text("Phantom 03")
    expect(page.get_by_label("Report text")).to_have_count(0)
    press(page, "Phantom 01")
    expect(page.get_by_label("Report text")).to_have_value("Half a thought")


def test_a_box_draws_a_map_at_once_and_can_be_removed(page, served):
    press(page, "Phantom 04")
    expect(page.locator(".header")).to_contain_text("Phantom 04")
    page.get_by_label("Type a phrase").fill("zebra stripe")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_contain_text("never learned this phrase")
    for key in ("b", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".card")).to_contain_text("This map rests on 1 box.")
    expect(page.locator(".card")).to_contain_text("Not measured yet")
    press(page, "Remove this box: zebra stripe")
    expect(page.locator(".card")).to_contain_text("never learned this phrase")
    assert "zebra stripe" not in set(served[1].boxes()["phrase"])


def test_a_finding_that_has_only_a_box_can_be_called_absent(page):
    page.get_by_label("Type a phrase").fill("pneumothorax")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_contain_text("never learned this phrase")
    for key in ("b", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".reports")).to_contain_text("1 box for “pneumothorax”")
    report = page.locator(".reports .report").bounding_box()
    pin = page.get_by_role("button", name="Pin to a story").bounding_box()
    assert report["x"] > pin["x"] + pin["width"]
    press(page, "Findings")
    expect(page.get_by_role("group", name="pneumothorax", exact=True)).to_contain_text("Absent")
    page.keyboard.press("z")
    expect(page.locator(".reports")).to_contain_text("Undid")


def test_the_order_and_the_search_outlast_a_reload_and_stay_out_of_the_address(page, served):
    page.get_by_label("Search patients").fill("Phantom 2")
    page.keyboard.press("Enter")
    ranked = served[1].what_next(order="variety")["patient"]
    press(page, "What next")
    # A message above the viewer comes and goes, as it does while the images are being read.
    click(page.get_by_text("Least certain"))
    expect(page.get_by_text("choose the finding that this order is for")).to_be_visible()
    click(page.get_by_text("Variety"))
    first = next(patient for patient in ranked if patient.startswith("Phantom 2"))
    expect(page.locator(".header")).to_contain_text(first)
    settled(page)
    page.reload()
    expect(page.locator(".list button").first).to_contain_text(first)
    expect(page.locator(".list")).to_contain_text(re.compile(r"10 of \d+, filtered"))
    assert "Phantom" not in page.url


def test_a_reviewer_sees_the_boxes_that_are_in_dispute(browser, served):
    server, dataset = served
    item = dataset.items()["id"].iloc[-1]
    for name, left in (("mei", 10), ("omar", 120)):
        vote(join(dataset, name), item, [[left, 20, 50, 60]], "box:mass")
    with signed_in(browser, server, f"/review?dataset={dataset.id}") as page:
        expect(page.locator("figcaption")).to_have_text(["Answer 1", "Answer 2"])
        expect(page.locator(".toolbar button", has_text="Answer")).to_have_count(2)
        places = []
        for image in page.locator("figure img").all():
            content = page.request.get(server.url + image.get_attribute("src")).body()
            pixels = np.asarray(Image.open(io.BytesIO(content)), int)
            places.append(np.argwhere(pixels[..., 0] - pixels[..., 2] > 40).min(0))
    assert np.array(places) == pytest.approx(np.array([[20, 10], [20, 120]]), abs=3)


def test_findings_have_chinese_names_that_can_be_typed(browser, served):
    with signed_in(browser, served[0], "/patients", locale="zh-CN") as page:
        expect(page.locator(".series")).to_contain_text("实变")
        page.locator(".panels input:visible").fill("胸腔积液")
        page.keyboard.press("Enter")
        expect(page.locator(".card .heading")).to_contain_text("胸腔积液")
        expect(page).to_have_url(re.compile("finding=effusion"))


def test_routes_need_a_session_and_refuse_bad_questions(page, served, browser):
    server, dataset = served
    base = f"{server.url}/api/patients/{dataset.id}"
    chart = f"{base}/charts/{dataset.lookup().handle('Phantom 01')}"
    image = f"{base}/images/{dataset.items()['image'][0]}"
    stranger = browser.new_context()
    assert [stranger.request.get(url).status for url in (chart, image)] == [401, 401]
    stranger.close()
    assert page.request.get(image).ok
    assert page.request.get(f"{base}/images/{dataset.store_text('Private.')}").status == 400
    assert page.request.get(f"{base}/charts/Phantom 01").status == 400
    for question, body in (("map", {"phrase": "?"}), ("details", {"visit": 99}), ("_query", {})):
        assert page.request.post(f"{chart}/{question}", data=body).status == 400
