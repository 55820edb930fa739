"""The wheel, installed outside the checkout and started among a user's own packages."""

import ast
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from playwright.sync_api import expect

from hatch_build import MOVED
from medrounds.tasks.entities import sample
from tests.support import ROOT, Server, settled, signed_in

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

USERS_SCRIPT = """
import core, pages
import medrounds
import training

print(medrounds.Workspace().dataset("wards").expand(["rivaroxaban"])["name"].tolist())
print(medrounds.EntityModel("exported").expand(["rivaroxaban"]))
assert core.OWNER == pages.OWNER == training.OWNER == "the user"
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def nodes(wheel):
    with zipfile.ZipFile(wheel) as archive:
        sources = [archive.read(name) for name in archive.namelist() if name.endswith(".py")]
    return [node for source in sources for node in ast.walk(ast.parse(source))]


def test_the_wheel_holds_every_file_in_one_package(wheel):
    files = [path for package in ("medrounds", *MOVED) for path in (ROOT / package).rglob("*")]
    wanted = {
        "medrounds/" + path.relative_to(ROOT).as_posix().removeprefix("medrounds/")
        for path in files
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted


def test_the_wheel_imports_only_itself_and_its_declared_libraries(nodes):
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    others = {name.split(".")[0] for name in imported} - {"medrounds", *sys.stdlib_module_names}
    listed = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["ray"]]
    declared = {canonicalize_name(Requirement(line).name) for line in listed} | {"faiss-gpu"}
    providers = packages_distributions()
    assert [
        name for name in others if not declared & {*map(canonicalize_name, providers.get(name, []))}
    ] == []


def test_the_wheel_names_no_module_by_its_place_in_the_checkout(nodes):
    texts = [node.value for node in nodes if isinstance(node, ast.Constant)]
    named = [text.partition(":")[0] for text in texts if isinstance(text, str)]
    places = [name.replace(".", "/") for name in named if name.partition(".")[0] in MOVED]
    modules = [place for place in places if "/" in place and len(place) < 100]
    assert [
        each for each in modules if (ROOT / each).exists() or (ROOT / f"{each}.py").exists()
    ] == []


@pytest.mark.parametrize(
    ("file", "declared"),
    [
        ("requirements.txt", PROJECT["dependencies"]),
        ("requirements-dev.txt", list(chain(*PROJECT["optional-dependencies"].values()))),
    ],
)
def test_every_library_has_a_pin_within_its_range(file, declared):
    lines = (ROOT / file).read_text().splitlines()
    pinned = [Requirement(line) for line in lines if line and not line.startswith("#")]
    pins = {pin.name: next(iter(pin.specifier)).version for pin in pinned}
    ranges = [Requirement(line) for line in declared]
    assert {each.name for each in ranges} == pins.keys()
    assert [each.name for each in ranges if pins[each.name] not in each.specifier] == []


def test_it_works_in_a_folder_with_its_own_core_and_training(
    wheel, tmp_path, monkeypatch, entity_cache, browser
):
    """The new environment borrows this one's libraries, which take gigabytes, and not its MedRounds."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    environment, study, corpus = tmp_path / "environment", tmp_path / "study", tmp_path / "corpus"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    python, medrounds = environment / "bin" / "python", environment / "bin" / "medrounds"
    install = ["install", "--no-deps", "--no-compile", wheel]
    run(sys.executable, "-m", "pip", "--python", python, *install)
    site = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    for package in (folder / name for folder in (study, site) for name in MOVED):
        package.mkdir(parents=True)
        (package / "__init__.py").write_text("OWNER = 'the user'")
    (study / "cache").symlink_to(entity_cache)
    (study / "script.py").write_text(USERS_SCRIPT)
    corpus.mkdir()

    run(medrounds, "import", "entities", sample.write(corpus)[0], "--name", "wards", cwd=study)
    run(python, "-m", "medrounds", "train", "wards", "--quick", "--promote", cwd=study)
    assert "apixaban" in run(medrounds, "expand", "wards", "rivaroxaban", cwd=study)
    run(medrounds, "export-model", "wards", "exported", "--keep-rare", cwd=study)
    assert run(python, "script.py", cwd=study).count("apixaban") == 2

    # The user's own Streamlit settings must not open the app to the network.
    (study / ".streamlit").mkdir()
    (study / ".streamlit" / "config.toml").write_text("[server]\naddress = '127.0.0.2'")
    monkeypatch.setenv("MEDROUNDS_START_WORKER", "false")
    demo = [medrounds, "demo", "--no-browser", "--port", "0"]
    with (
        Server(study, demo) as server,
        signed_in(browser, server, "/entities", locale="zh-CN") as page,
    ):
        assert server.url.startswith("http://127.0.0.1:")
        expect(page.get_by_role("button", name="不属于").first).to_be_visible(timeout=60_000)
        for path in ("qa", "patients", "review", "models", "data", "present"):
            page.goto(f"{server.url}/{path}")
            page.get_by_test_id("stMain").get_by_test_id("stElementContainer").nth(2).wait_for(
                state="attached"
            )
            settled(page)
