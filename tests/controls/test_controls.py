"""Every control that writes lands on what the screen showed, once."""

import os
import shutil
from unittest.mock import patch

import pytest

from medrounds import Workspace
from tests.controls.harness import World, rows, try_control
from tests.data.conftest import serving_mirror
from tests.pacs import radiograph
from tests.support import MEDROUNDS, Server, cancel_waiting_runs, settled
from tests.team.people import cookie_for

ROWS = rows()
# Not a fork, so that every page and control is shown to import what it needs.
SERVE = [*MEDROUNDS, "serve", "--no-browser", "--port", "0"]


@pytest.fixture(scope="module")
def world(browser, trained_samples_folder, tmp_path_factory, orthanc):
    folder = tmp_path_factory.mktemp("controls") / "workspace"
    # With a cache of its own, which some controls prune and erase.
    workspace = Workspace(shutil.copytree(trained_samples_folder, folder))
    cancel_waiting_runs(workspace)
    for name in ("ann", "bob"):
        workspace.people.add(name, admin=True)
    laptop = {"width": 1366, "height": 768}
    orthanc.clear()
    orthanc.store(radiograph("P17", "20240301"))
    with (
        patch.dict(os.environ, orthanc.environment),
        pytest.MonkeyPatch.context() as environment,
        serving_mirror(folder.with_name("mirror"), environment),  # A download asks no other host.
        Server(folder, SERVE, worker=False) as server,
        browser.new_context(viewport=laptop) as context,
    ):
        faults = []
        context.set_default_timeout(30_000)
        context.on("weberror", lambda event: faults.append(event.error))
        context.add_cookies([cookie_for(workspace, "ann")])
        page = context.new_page()
        page.goto(f"{server.url}/team")
        page.wait_for_selector(".account", timeout=90_000)
        settled(page)
        yield World(workspace.acting_as("ann"), workspace.acting_as("bob"), page, workspace)
        assert not faults and "Traceback" not in server.output, server.output


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_it_lands_on_what_was_shown_once(world, row, tmp_path):
    try:
        try_control(row(world))
    except Exception as error:
        world.page.screenshot(path=tmp_path / "screen.png")
        raise AssertionError(f"The screen is in {tmp_path / 'screen.png'}") from error
