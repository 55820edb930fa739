"""Nothing is overwritten or created unasked, and no other account can read what is written."""

import os
import re
import zipfile
from datetime import date

import pytest

from core.common.files import written_whole
from core.common.progress import silent
from medrounds import UserError, Workspace
from medrounds.data import fetching
from medrounds.data.exporting.places import free_name, new_file
from medrounds.data.fetching import catalogue
from medrounds.data.fetching.copying import Origin
from tests.admin.test_backup_and_erasure import import_ward
from tests.data.files import write_files
from tests.data.test_page import shows, view
from tests.support import Server, cli, settled, signed_in


@pytest.fixture
def open_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def readable_by_others(folder):
    """The files below `folder` that another account can reach and read. Locks are empty."""
    found = []
    for path in folder.iterdir():
        if path.stat().st_mode & 0o077 and path.suffix != ".lock":
            found += readable_by_others(path) if path.is_dir() else [path]
    return found


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.json", "a.zip", "backup.zip", "bad.csv"])
def test_a_file_is_replaced_only_when_asked(workspace, tmp_path, name):
    ward = import_ward(workspace, tmp_path / "ward")

    def list_problems(path, **options):
        import_ward(workspace, tmp_path / "ward", problems=path, **options)

    write = {"backup.zip": workspace.backup, "bad.csv": list_problems}.get(name, ward.export)
    (path := tmp_path / name).write_text("precious")
    with pytest.raises(UserError, match="--overwrite"):
        write(path)
    assert path.read_text() == "precious"
    write(path, overwrite=True)
    assert path.read_bytes() != b"precious"
    assert not list(tmp_path.glob(".*"))


def test_a_file_that_appears_during_the_writing_stays(tmp_path):
    path = tmp_path / "a.zip"
    with pytest.raises(UserError, match="exists already"), new_file(path) as scratch:
        scratch.write_text("late")
        path.write_text("early")
    assert path.read_text() == "early"
    assert free_name(path) == tmp_path / "a-2.zip"


def test_saving_a_public_data_set_replaces_no_other_file(mirror, tmp_path):
    own = tmp_path / "disk" / "bc5cdr" / catalogue.remote_files("bc5cdr")[0].path
    write_files(own.parent, {own.name: "precious"})
    with pytest.raises(UserError, match="is another file"):
        fetching.save("bc5cdr", tmp_path / "disk", Origin.of("bc5cdr", None, None), silent)
    assert own.read_text() == "precious" and not mirror.requests


def test_a_mistyped_workspace_is_not_created_or_backed_up(workspace, drugs, tmp_path):
    good = (archive := workspace.backup(tmp_path / "study.zip")).read_bytes()
    (empty := tmp_path / "empty").mkdir()
    for folder, command in [
        (tmp_path / "typo", ["backup", archive, "--overwrite"]),
        (empty, ["user", "add", "mei"]),
    ]:
        done = cli(folder, *command)
        assert done.returncode == 1 and "There is no workspace" in done.stderr
    checked = cli(empty, "import", "entities", tmp_path / "corpus", "--name", "a", "--check")
    assert "Items: 6" in checked.stdout, checked.stderr
    assert archive.read_bytes() == good
    assert not (tmp_path / "typo").exists() and not list(empty.iterdir())
    assert "--overwrite" in cli(workspace.folder, "backup", archive).stderr
    assert cli(workspace.folder, "backup", archive, "--overwrite").returncode == 0
    assert zipfile.is_zipfile(archive) and archive.read_bytes() != good


def test_data_is_private_also_in_folders_that_are_open_to_all(tmp_path, open_umask):
    for name in ("place/current", "place/restored", "place/empty"):
        (tmp_path / name).mkdir(parents=True)
    place = tmp_path / "place"
    workspace = Workspace(place / "current")
    ward = import_ward(workspace, tmp_path / "ward")
    ward.runs.start("train")
    for name in ("a.csv", "a.parquet", "a.json", "a.zip", "new", "empty"):
        ward.export(place / name)
    archive = workspace.backup(place / "backup.zip")
    for name in ("restored", "restored-anew"):
        Workspace.restore(archive, place / name)
    with written_whole(place / "unfinished.csv") as scratch:
        scratch.write_text("first bytes")
        assert readable_by_others(place) == []


def test_an_older_workspace_is_made_private_when_it_is_opened(workspace, tmp_path, open_umask):
    import_ward(workspace, tmp_path / "ward")
    own = write_files(workspace.folder, {"notes.txt": "the user's"}) / "notes.txt"
    for path in workspace.folder.rglob("*"):
        path.chmod(0o755)
    Workspace(workspace.folder)
    assert readable_by_others(workspace.folder) == [own]


def test_the_page_keeps_each_backup_unless_asked_to_replace_it(browser, workspace, tmp_path):
    ward = import_ward(workspace, tmp_path / "ward")
    with (
        Server(workspace.folder, worker=False) as server,
        signed_in(browser, server, "/data") as page,
    ):
        view(page, "Back up and erase")
        button = page.get_by_role("button", name="Back up", exact=True)
        for ending in (f"{date.today()}.zip", f"{date.today()}-2.zip"):
            button.click()
            shows(page, re.compile(f"The last backup made here.*{ending}"))
        first = workspace.folder / "backups" / f"medrounds-{date.today()}.zip"
        content = first.read_bytes()

        def choose_to_replace():
            page.get_by_label("File on the server", exact=True).fill(str(first))
            page.keyboard.press("Enter")
            shows(page, "This file exists.")
            page.get_by_text("If this file exists, replace it").click()
            settled(page)
            button.click()

        choose_to_replace()
        shows(page, re.compile(f"The last backup made here.*{first.name}"))
        assert content != (content := first.read_bytes())

        workspace.files.path(ward.items()["image"][0]).unlink()
        choose_to_replace()
        shows(page, "is missing (data set ward)")
        assert first.read_bytes() == content
