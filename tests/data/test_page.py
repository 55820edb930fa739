"""The Data page, in a browser."""

import io
from urllib.parse import urljoin

import pandas as pd
import pytest
from playwright.sync_api import expect

from medrounds import UserError
from medrounds.background.imports import MAIN, Import
from medrounds.background.kinds import Fetch
from medrounds.jobs import supervisor
from medrounds.workspace import ForbiddenError
from tests.data.files import Saved, png, write_files, write_zip
from tests.support import Server, choose, click, real_data, settled, signed_in
from tests.team.people import cookie_for, join


@pytest.fixture
def page(browser, workspace, mirror, monkeypatch):
    monkeypatch.setenv("MEDROUNDS_START_WORKER", "false")
    with Server(workspace.folder) as server, signed_in(browser, server, "/data") as opened:
        yield opened


def shows(page, text):
    expect(page.get_by_text(text).first).to_be_visible()
    settled(page)


def press(page, name):
    click(page.get_by_role("button", name=name).last)


def view(page, name):
    click(page.get_by_text(name, exact=True).first)
    settled(page)


def downloaded(page, button):
    with page.expect_download() as waiting:
        page.get_by_role("link", name=button).click()
    return waiting.value.path()


def test_upload_correct_skip_import_and_export(page, workspace, tmp_path):
    rows = [
        ["000123", "头痛怎么办", "![x](http://x.invalid/)", "是"],
        ["000124", "发热", "多喝水", "也许"],
    ]
    rows += [["000125", "咳嗽", "=A1", "否"]]
    path = Saved(encoding="gb18030", title=True).write(
        tmp_path, ["编号", "病人说", "答案", "标签"], rows, "门诊"
    )
    view(page, "Questions and answers")
    page.locator("input[type=file]").first.set_input_files(path)
    expect(page.get_by_placeholder("门诊")).to_be_visible()
    press(page, "Check the files")
    shows(page, "no column was found for “question”")
    choose(page, "Question", "病人说")
    shows(page, "1 problem")
    page.reload()
    shows(page, "“门诊”: 2 items, 2 labels")
    expect(page.get_by_role("button", name="Import", exact=True).last).to_be_disabled()
    assert pd.read_csv(downloaded(page, "Download the list"))["line"].tolist() == [5]
    assert not workspace.datasets()

    view(page, "Skip what is listed, and import the rest")
    press(page, "Import")
    shows(page, "“门诊” now holds 2")
    assert not list(workspace.folder.glob("incoming/**/门诊.csv"))
    view(page, "Export")
    exported = pd.read_csv(downloaded(page, "Download the table"), dtype=str)
    assert exported[["id", "label"]].to_numpy().tolist() == [["000123", "1"], ["000125", "0"]]

    address = page.get_by_role("link", name="Download the table").evaluate("link => link.href")
    viewer = join(workspace.dataset("门诊"), "vera", "viewer").workspace
    cookie = cookie_for(workspace, viewer.user.name)
    as_viewer = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    assert page.request.get(address).ok
    assert page.request.get(address, headers=as_viewer).status == 404
    assert page.request.get(urljoin(address, "/media/x.csv")).status == 403


def test_a_server_path_with_doubtful_dates_then_erasure_backup_and_fetch(
    page, workspace, mirror, tmp_path
):
    manifest = "图像,患者编号,日期\na.png,007,03/04/2021\nb.png,008,05/04/2021"
    folder = write_files(
        tmp_path / "ward", {"list.csv": manifest, "a.png": png(1), "b.png": png(2)}
    )
    view(page, "Patient X-rays")
    view(page, "A path on the server")
    page.get_by_role("textbox", name="Name").fill("clinic")
    page.keyboard.press("Enter")
    settled(page)
    page.get_by_label("Your files").fill(str(folder))
    page.keyboard.press("Enter")
    expect(page.get_by_placeholder("ward")).to_be_visible()
    press(page, "Check the files")
    shows(page, "“03/04/2021” can be read in more than one way")
    choose(page, "Dates are written", "day, month")
    shows(page, "“clinic”: 2 items")
    press(page, "Import")
    shows(page, "“clinic” now holds 2")
    ward = workspace.dataset("clinic")
    assert ward.items()["date"].tolist() == ["2021-04-03", "2021-04-05"]

    view(page, "Back up and erase")
    shows(page, "Erase the patient")
    page.get_by_label("Patient id").fill("007")
    page.get_by_label("To confirm").fill("clinic")
    press(page, "Erase the patient")
    shows(page, "Erased. Items: 1.")
    assert ward.items()["patient"].tolist() == ["008"]
    click(page.get_by_role("button", name="Back up", exact=True))
    shows(page, "The last backup made here")
    assert len(list(workspace.folder.glob("backups/*.zip"))) == 1

    mirror.hold_real("bc5cdr", real_data("entities/native/bc5cdr"))
    view(page, "Public data")
    shows(page, "commercial use only")
    assert not mirror.requests
    click(page.locator(".st-key-fetch_bc5cdr button"))
    shows(page, "“bc5cdr” now holds")


def test_the_page_asks_about_a_doubt_and_shows_the_account(page, workspace, tmp_path):
    table = "image,patient,label,Kyphosis\na.png,1,1,0\nb.png,2,0,1"
    files = {"list.csv": table, "a.png": png(1), "b.png": png(2), "stray.png": png(3)}
    view(page, "Patient X-rays")
    page.locator("input[type=file]").first.set_input_files(write_zip(tmp_path / "ward.zip", files))
    expect(page.get_by_placeholder("ward")).to_be_visible()
    press(page, "Check the files")
    shows(page, "says yes or no, and not of which finding")
    page.get_by_label("The finding that the labels are about").fill("edema")
    page.keyboard.press("Enter")
    shows(page, "“ward”: 2 items, 2 labels")
    shows(page, "Not read: stray.png")
    shows(page, "Images of unrecorded view, read as frontal: 2")
    click(page.get_by_test_id("stRadio").get_by_text("findings", exact=True))
    shows(page, "“ward”: 2 items, 4 labels")
    press(page, "Import")
    shows(page, "“ward” now holds 2")
    assert workspace.dataset("ward").finding_names() == ["edema", "kyphosis"]


def test_only_an_administrator_names_the_servers_files(drugs, tmp_path):
    olga = join(drugs, "olga", "owner").workspace

    def check(sources):
        Import.of(olga, "entities", "drugs", sources, {}).start(olga)

    upload = [("terms.txt", io.BytesIO(b"edoxaban"))]
    for sources in [{MAIN: str(tmp_path)}, {MAIN: upload, "images": str(tmp_path)}]:
        with pytest.raises(ForbiddenError):
            check(sources)
    with pytest.raises(ForbiddenError):
        Fetch(source="toyhom").start(olga)
    with pytest.raises(UserError, match="not a plain name"):
        check({MAIN: [("../../x.txt", io.BytesIO())]})
    assert Import.latest(olga) is None
    pictures = write_zip(tmp_path / "p.zip", {"edoxaban.png": png(1)}).read_bytes()
    check({MAIN: [*upload, ("p.zip", io.BytesIO(pictures))]})
    supervisor.supervise(drugs.workspace, Import.latest(olga)[1].id)
    spec, run = Import.latest(olga)
    assert ((found := Import.result(run)).new_items, found.images) == (1, 1)
    spec.cancel(olga)
    assert Import.latest(olga) is None
    assert not list(olga.folder.glob("incoming/**/terms.txt"))
