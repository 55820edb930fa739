"""Programs that follow the manual of release 0.1.0 still work, on a workspace that it wrote."""

import shutil
from pathlib import Path

import pytest

from medrounds import Workspace
from tests import test_docs as manual
from tests.support import ROOT

PAGES = ["README.md", *(f"docs/{name}.md" for name in ("clinician", "deployment", "formats"))]
PAGES += [f"docs/{name}.md" for name in ("annotator", "architecture", "models", "researcher")]
# These need an installation, another machine, a GPU or cMedQA2, so they are only parsed.
NOT_RUN = (
    *("make ", "pip ", "sudo ", "createdb ", "medrounds fetch backbones ", "medrounds worker "),
    *("medrounds qa-table ", "medrounds train ward --profile paper "),
)
CHANGED = {}
"""For a piece of an example that no longer works: what replaces it, and the changelog's words."""


@pytest.fixture
def study(release, upgraded_folder, tmp_path, monkeypatch):
    folder = shutil.copytree(upgraded_folder, tmp_path / "study")
    # The manual opens a queue of its own, and a question has one at a time.
    Workspace(folder).dataset("sample-qa").queues.set_open("last week", False)
    manual.write_files(folder, [release / page for page in PAGES])
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MEDROUNDS_START_WORKER", "false")
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.usefixtures("study")
def test_the_examples_still_run(release, page, request, monkeypatch):
    names = {}
    for block in manual.blocks(release / page):
        for old, (new, _) in CHANGED.items():
            block = block._replace(text=block.text.replace(old, new))
        if block.language == "python":
            manual.run_python(block, names)
        for words in block.commands():
            print("$", *words)
            if " ".join(words).startswith(NOT_RUN):
                manual.parse(words)
            else:
                manual.run_command(words, request, monkeypatch)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_options_and_variables_in_its_text_still_exist(release, page):
    manual.test_quoted_commands_options_and_variables_exist(release / page)


def test_each_change_is_needed_and_is_in_the_changelog(release):
    examples = "".join((release / page).read_text("utf-8") for page in PAGES)
    changelog = " ".join(Path(ROOT, "CHANGELOG.md").read_text("utf-8").split())
    assert [
        old for old, (_, words) in CHANGED.items() if old not in examples or words not in changelog
    ] == []
