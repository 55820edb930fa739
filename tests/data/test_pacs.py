"""Imports from a real DICOMweb server."""

import json
import logging
import os
import re
import shutil
import zipfile

import pandas as pd
import pydicom
import pytest
from playwright.sync_api import expect

from core.common.progress import silent
from medrounds import UserError
from medrounds.data.pacs import archive
from medrounds.workspace import ForbiddenError
from tests.pacs import Network, radiograph
from tests.support import Server, cancel_waiting_runs, cli, click, real_data, signed_in

WARD = [
    radiograph("007", "20240301"),
    radiograph("007", "20240301", 1, ViewPosition="LL"),
    radiograph("007", "20240315"),
    radiograph("0071", "20240310"),
    radiograph("张 30/41&", "20240401"),
]
EVER = {"since": "2000-01-01", "progress": silent}


@pytest.fixture
def network(pacs, monkeypatch):
    """Between MedRounds and a PACS that holds `WARD`."""
    pacs.store(*WARD)
    monkeypatch.setattr(archive, "BACKOFF_MILLISECONDS", 1)
    with Network(pacs) as between:
        monkeypatch.setenv("MEDROUNDS_PACS_URL", between.url)
        yield between


def is_download(path):
    return bool(re.search(r"/instances/[\d.]+$", path))


def downloads(network):
    """The UIDs whose pixels were asked for since the last call."""
    asked, network.requests[:] = list(network.requests), []
    return sorted(path.rpartition("/")[2] for path in asked if is_download(path))


def uids(*files):
    return sorted(file.SOPInstanceUID for file in files)


def content_of(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def test_a_pacs_gives_what_the_same_files_give(workspace, network, tmp_path):
    (folder := tmp_path / "files").mkdir()
    for at, file in enumerate(WARD):
        file.save_as(folder / f"{at}.dcm", enforce_file_format=True)
    fetched, read = (
        dataset.items().drop(columns="file").sort_values("id", ignore_index=True)
        for dataset in (
            workspace.import_from_pacs("ward", **EVER),
            workspace.import_dataset("patients", folder, name="files", progress=silent),
        )
    )
    pd.testing.assert_frame_equal(fetched, read)
    assert workspace.search_pacs("files", **EVER).new_images == 0


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ({"patients": "007"}, [0, 1, 2]),
        ({"patients": ["张 30/41&", " 0071", "0071"]}, [3, 4]),
        ({"since": "2024-03-10", "until": "2024-03-15"}, [2, 3]),
        ({"patients": ["007"], "until": "2024-03-14"}, [0, 1]),
    ],
)
@pytest.mark.parametrize("ignores_filters", [False, True])
def test_only_what_was_asked_for_is_fetched(workspace, network, query, wanted, ignores_filters):
    if ignores_filters:
        network.rewrite = lambda path: re.sub(r"(PatientID|StudyDate)=[^&]*", "limit=200", path)
    found = workspace.search_pacs("ward", **query, progress=silent)
    assert sorted(uid for study in found.studies for _, uid in study.new) == uids(
        *(WARD[at] for at in wanted)
    )
    assert (downloads(network), workspace.datasets()) == ([], [])


def test_importing_again_fetches_only_what_is_new(workspace, pacs, network):
    pacs.store(
        radiograph("007", "20240320", Modality="CT"),
        radiograph("007", "20240315", 1, Modality="US"),
    )
    asked = {"patients": ["007", "nobody"], "progress": silent}
    notes = " ".join(workspace.import_from_pacs("ward", **asked).import_notes)
    assert downloads(network) == uids(*WARD[:3])
    assert all(part in notes for part in ["only CT", "US", "no such study: 1 (nobody)"])

    unchanged = workspace.import_from_pacs("ward", **asked)
    assert "New images: 0. Already in the data set: 3." in unchanged.import_notes[0]
    assert (downloads(network), len(workspace.imports("ward"))) == ([], 1)

    pacs.store(*(late := [radiograph("007", "20240315", 2), radiograph("007", "20240501")]))
    assert workspace.import_from_pacs("ward", **asked).item_count() == 5
    assert downloads(network) == uids(*late)
    workspace.undo_import("ward", progress=silent)
    assert workspace.search_pacs("ward", **asked).new_images == 2


def test_the_readers_doubts_are_settled_as_for_files(workspace, pacs, network):
    pacs.store(hand := radiograph("0071", "20240311", BodyPartExamined="HAND", StudyDescription=""))
    asked = {"patients": "0071", "progress": silent}
    assert "another body part" in " ".join(workspace.import_from_pacs("ward", **asked).import_notes)
    assert hand.SOPInstanceUID not in downloads(network)
    assert workspace.import_from_pacs("ward", any_part=True, **asked).item_count() == 2

    pacs.store(radiograph("007", "20240501", PatientBirthDate="19990909"))
    with pytest.raises(UserError, match="--assume ids="):
        workspace.import_from_pacs("ward", patients="007", progress=silent)
    assert workspace.import_from_pacs("ward", assume={"ids": "same"}, **EVER).item_count() == 7


def test_real_radiographs_arrive_as_their_files_are_read(workspace, pacs, tmp_path):
    files = [real_data("dicom/RG1_J2KI.dcm")]
    files += real_data("dicom").glob("1.2.276*.dcm")
    headers = list(map(pydicom.dcmread, files))
    pacs.store(*headers)
    asked = {"patients": [each.PatientID for each in headers], "progress": silent}
    fetched = workspace.import_from_pacs("ward", **asked).items()
    (folder := tmp_path / "files").mkdir()
    for path in files:
        shutil.copy(path, folder)
    read = workspace.import_dataset("patients", folder, name="files", progress=silent).items()
    assert len(read) > 1 and set(fetched["image"]) == set(read["image"])


def test_an_erased_patient_does_not_come_back(workspace, pacs, network):
    workspace.import_from_pacs("ward", until="2024-03-31", **EVER)
    dataset = workspace.import_from_pacs("ward", **EVER)
    dataset.erase("007")
    workspace.undo_import("ward", progress=silent)
    pacs.store(radiograph("007", "20240601"))
    again = workspace.import_from_pacs("ward", **EVER)
    assert set(again.items()["patient"]) == {"0071", "张 30/41&"}
    assert "were erased from this data set stay out: 1." in " ".join(again.import_notes)
    assert WARD[0].SOPInstanceUID.encode() not in content_of(workspace.folder)


@pytest.mark.parametrize("who", ["we ask for", "the server allows"])
def test_every_page_of_a_reply_is_read(workspace, network, monkeypatch, who):
    if who == "we ask for":
        monkeypatch.setattr(archive, "PAGE", 1)
    else:
        network.rewrite = lambda path: re.sub(r"limit=\d+", "limit=1", path)
    assert sorted(workspace.import_from_pacs("ward", **EVER).items()["id"]) == uids(*WARD)
    assert sum("/studies?" in path for path in network.requests) == 5


def test_a_server_that_cannot_page_gives_all_or_an_error(workspace, network, monkeypatch):
    network.rewrite = lambda path: re.sub(r"offset=\d+", "offset=0", path)
    assert workspace.search_pacs("ward", **EVER).new_images == len(WARD)
    monkeypatch.setattr(archive, "PAGE", 3)
    with pytest.raises(UserError, match="part of the list is missing"):
        workspace.search_pacs("ward", **EVER)


def test_a_connection_that_drops_once_is_tried_again(workspace, network):
    network.drops = lambda path: network.requests.count(path) == 1
    assert workspace.import_from_pacs("ward", **EVER).item_count() == len(WARD)


def test_a_connection_that_keeps_dropping_leaves_nothing_behind(workspace, network):
    network.drops = lambda path: path.endswith(WARD[3].SOPInstanceUID)
    with pytest.raises(UserError, match="broke off"):
        workspace.import_from_pacs("ward", **EVER)
    assert workspace.datasets() == []
    assert b"Abara" not in content_of(workspace.folder)


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("PASSWORD", "wrong-secret", r"refused access \(status 401\)"),
        ("TOKEN", "wrong-secret", "refused access"),
        ("TOKEN", "wrong-secret\nmore", "MEDROUNDS_PACS_TOKEN"),
        ("URL", "{url}/elsewhere", "status 404"),
        ("URL", "http://medrounds:wrong-secret@127.0.0.1:{port}", "plain address"),
        ("URL", "127.0.0.1:{port}", "plain address"),
        ("URL", "https://127.0.0.1:{port}/dicom-web", "No secure connection"),
        ("URL", "", "No PACS is set"),
        ("CA_FILE", "missing.pem", "names no file"),
    ],
)
def test_a_refusal_names_its_cause(workspace, network, monkeypatch, variable, value, cause):
    value = value.format(url=network.url, port=network.server_port)
    monkeypatch.setenv(f"MEDROUNDS_PACS_{variable}", value)
    with pytest.raises(UserError, match=cause) as raised:
        workspace.import_from_pacs("ward", patients=["ZK-4471"], progress=silent)
    assert not re.search("secret|ZK-4471", str(raised.value))


def test_a_busy_or_moved_server_is_explained(workspace, pacs, network):
    for answer, cause in [((503, {}), "status 503"), ((302, {"Location": pacs.url}), "redirects")]:
        network.answer = lambda _, answer=answer: answer
        with pytest.raises(UserError, match=cause):
            workspace.search_pacs("ward", **EVER)


def test_no_proxy_learns_what_is_asked(workspace, pacs, network, monkeypatch):
    monkeypatch.setenv("MEDROUNDS_PACS_URL", pacs.url)
    monkeypatch.setenv("http_proxy", network.url.removesuffix("/dicom-web"))
    monkeypatch.setenv("no_proxy", "")
    assert workspace.search_pacs("ward", **EVER).new_images == len(WARD)
    assert network.requests == []


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "Name some patients"),
        ({"until": "2024-03-01"}, "Name some patients"),
        ({"patients": [" "], "since": "2024-03-01"}, "is empty"),
        ({"patients": [], "since": "2024-03-01"}, "is empty"),
        ({"patients": ["00*"]}, "wildcard"),
        ({"since": "03/04/2024"}, "2024-03-31"),
        ({"since": "2024-03-02", "until": "2024-03-01"}, "after the last day"),
        ({"patients": ["nobody"]}, "Nothing was imported"),
    ],
)
def test_a_query_that_is_unclear_or_finds_nothing_is_refused(workspace, network, query, cause):
    with pytest.raises(UserError, match=cause):
        workspace.import_from_pacs("ward", **query, progress=silent)


def test_owning_the_data_set_does_not_open_the_pacs(workspace, network):
    dataset = workspace.import_from_pacs("ward", patients="007", progress=silent)
    workspace.people.add("mei")
    dataset.members.set_role("mei", "owner")
    network.requests.clear()
    with pytest.raises(ForbiddenError):
        workspace.acting_as("mei").import_from_pacs("ward", **EVER)
    assert network.requests == []


def test_no_credential_or_name_is_stored_or_logged(workspace, pacs, network, caplog, tmp_path):
    with caplog.at_level(logging.INFO):
        workspace.import_from_pacs("ward", **EVER)
    cancel_waiting_runs(workspace)
    with zipfile.ZipFile(workspace.backup(tmp_path / "all.zip", silent)) as backup:
        kept = content_of(workspace.folder) + b"".join(map(backup.read, backup.namelist()))
    logged = "".join(each.getMessage() for each in caplog.records if each.name != "httpx")
    for secret in (pacs.password, "Abara", "19570203"):
        assert secret.encode() not in kept + logged.encode()
    assert WARD[0].SOPInstanceUID not in logged
    assert "PACS search" in workspace.people.record()["action"].tolist()


def test_the_command_previews_and_imports(network, tmp_path):
    (listed := tmp_path / "cohort.txt").write_text("007\n0071\n")
    command = [tmp_path / "new", "import-pacs", "--name", "ward", "--patients", listed]
    checked = cli(*command, "--since", "2024-03-05", "--check")
    assert "Found 2 studies of 2 patients. New images: 2." in checked.stdout, checked.stderr
    assert not (tmp_path / "new").exists()
    assert json.loads(cli(*command, "--json").stdout)["items"] == 4
    listed.write_text("1,007\n2,0071\n")
    assert "one id on each line" in cli(*command).stderr


def test_the_page_previews_fetches_and_explains_a_failure(workspace, network, browser):
    with (
        Server(workspace.folder, worker=False) as server,
        signed_in(browser, server, "/data?view=pacs") as page,
    ):

        def search():
            page.get_by_label("Patients’ ids").fill("007\nnobody")
            page.get_by_role("textbox", name="Name of the data set").fill("ward")
            click(page.get_by_role("button", name="Search the PACS"))

        network.answer = lambda _: (403, {})
        search()
        expect(page.get_by_text("refused access")).to_be_visible()
        network.answer = lambda _: None
        search()
        expect(page.get_by_text("Found 2 studies of 1 patient. New images: 3.")).to_be_visible()
        assert downloads(network) == []
        click(page.get_by_role("button", name="Fetch 3 images"))
        click(page.get_by_role("button", name="Import", exact=True))
        expect(page.get_by_text("now holds 3 images")).to_be_visible()
        assert downloads(network) == uids(*WARD[:3])
        page.goto(f"{server.url}/data?view=pacs")
        search()
        expect(page.get_by_text("New images: 0. Already in the data set: 3.")).to_be_visible()
    assert b"Abara" not in content_of(workspace.folder)
    assert os.environ["MEDROUNDS_PACS_PASSWORD"].encode() not in content_of(workspace.folder)
