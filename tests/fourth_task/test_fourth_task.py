"""A task is added by its own files and one line, and gets all that is shared."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hatch_build import MOVED
from tests.support import ROOT, Server, cli, click, eventually, settled, signed_in

HERE = Path(__file__).parent
REGISTRATION = "from medrounds.tasks.sentences.task import SentenceTask\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """After the walkthrough. While it is in use, child processes run the copy of the source."""
    folder = tmp_path_factory.mktemp("fourth")
    source = folder / "source"
    for package in ("medrounds", *MOVED):
        shutil.copytree(ROOT / package, source / package)
    shutil.copytree(HERE / "sentences", source / "medrounds/tasks/sentences")
    registry = source / "medrounds/tasks/__init__.py"
    registry.write_text(registry.read_text().replace("\nTASKS", REGISTRATION + "\nTASKS", 1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(source), prepend=os.pathsep)
        command = [sys.executable, "-P", HERE / "walkthrough.py", folder]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        yield folder


def test_the_shared_commands_know_it(folder):
    done = cli(folder / "workspace", "import", "sentences", folder / "labels.csv", "--name", "more")
    assert "“more” holds 240 sentences." in done.stdout, done.stderr
    assert cli(folder / "workspace", "undo-import", "more").returncode == 0


def test_it_has_a_page_and_the_shared_pages_show_it(folder, browser):
    def history():
        exported = folder / "history.csv"
        cli(folder / "workspace", "export", "notes", exported, "--history", "--overwrite")
        return exported.read_text()

    with (
        Server(folder / "workspace", worker=False) as server,
        signed_in(browser, server, "/sentences") as page,
    ):
        expect(page.get_by_text("There is effusion on day 0.")).to_be_visible()
        expect(page.get_by_text("The model says: affirmed").first).to_be_visible()
        assert history().count("s0-0") == 1
        click(page.get_by_role("button", name="negated").first)
        eventually(lambda: history().count("s0-0") == 2)
        for path in ("", "review", "models", "team", "data", "search", "present"):
            page.goto(f"{server.url}/{path}")
            page.get_by_test_id("stMain").get_by_test_id("stElementContainer").first.wait_for(
                state="attached"
            )
            settled(page)
            expect(page.get_by_test_id("stException")).to_have_count(0)
