"""The manual, tried as it is written.

Each page's `sh` and `python` blocks run in order, in a copy of the demo's trained workspace. A block
that follows a file's name and a colon is that file, and every page finds it there.
"""

import ast
import copy
import csv
import io
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from typing import NamedTuple

import pandas as pd
import pytest
from PIL import Image
from typer.main import get_group

from medrounds import Workspace, cli
from medrounds.tasks import TASKS
from tests import reference
from tests.pacs import radiograph
from tests.support import MEDROUNDS, ROOT, Server

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# How a command begins, and why it is only parsed.
NOT_RUN = {
    "make ": "it installs gigabytes, and .ci/run runs it",
    "pip install ": "the same; test_install.py installs the wheel",
    "pip wheel ": "the same",
    "python -m benchmarks": "it takes minutes",
    "sudo ": "it changes the system",
    "createdb ": "it needs the system's own PostgreSQL",
    "medrounds fetch backbones ": "it copies gigabytes; test_carrying.py carries three backbones",
    "medrounds fetch toyhom": "it downloads the pairs",
    "medrounds fetch bc5cdr": "it downloads the corpus",
    "medrounds fetch hannover": "it downloads the radiographs",
    "medrounds worker --workspace /srv/study --queue gpu": "it needs a GPU",
    "medrounds worker --workspace /srv/study --adopt": "it needs a worker that died",
    "medrounds qa-table cMedQA2/ ": "it needs a GPU and cMedQA2",
    "medrounds train ward --profile paper ": "it needs a GPU",
}
# What a reader of the example should see.
PRINTS = {
    "medrounds predict sample-entities letters/ spans.jsonl": r"Wrote 4 rows",
    "medrounds evaluate sample-qa --version our-bert --against 1": "AUROC",
    "medrounds datasets": r"(?s)drugs.*clinic.*ward",
    "medrounds imports trial": r"owner +False +3 ",
    "medrounds expand sample-entities warfarin heparin --reject aspirin": "apixaban",
    "medrounds search effusion": "sample-patients",
    "medrounds card sample-entities 2": "MAP@",
    "medrounds promote sample-entities 2": r"2\b.* live",
    "medrounds rollback sample-entities": r"1\b.* live",
    "medrounds terms sample-entities Anticoagulants": "dabigatran",
}
RETURNS = {
    'pd.DataFrame(rows).set_index("id")[["effusion", "findings", "version"]]': lambda found: (
        list(found.index.sort_values())
        == sorted(radiograph("P17", day).SOPInstanceUID for day in ("20240301", "20240314"))
        and found["effusion"].between(0, 1).all()
    ),
    'terms.expand(["warfarin", "heparin"], rejected=["aspirin"], top=10)': lambda found: (
        len(found) == 10
        and "apixaban" in set(found["name"])
        and not {"warfarin", "heparin", "aspirin"} & set(found["name"])
        and found["score"].is_monotonic_decreasing
    ),
    'terms.expand_class("Anticoagulants", top=10, exclusive=True)': lambda found: (
        "dabigatran" not in set(found["name"])
    ),
    "e.question, e.answer, e.triples, e.keywords": lambda parts: (
        len(parts[0] + parts[1]) > len("感冒发烧吃什么可以多喝点粥") and all(parts)
    ),
    "e.question_mask, e.answer_mask, e.mask, e.probability": lambda parts: (
        set(parts[0]) == {0, 1} and 0 < parts[3] < 1
    ),
    'patients.attention("films/1.png", "effusion")': lambda found: (
        found.shape == Image.open("films/1.png").size[::-1] and found.max() == pytest.approx(1)
    ),
    'patients.findings(["films/1.png", "films/3.png"])': lambda found: (
        len(found) == 2 and found["effusion"].between(0, 1).all()
    ),
    'Matcher.load("qa-model").score([("感冒发烧吃什么", "可以多喝点粥")])': lambda found: (
        0 < found[0] < 1
    ),
}
TRIED_ELSEWHERE = {"/etc/systemd/system/medrounds.service", "/etc/nginx/conf.d/medrounds.conf"}
BLOCK = re.compile(r"(?:`([^`\s]+)`:\n\n)?^ *```(\w*)\n(.*?)```", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    file: str
    language: str
    text: str

    def commands(self):
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else []
        commands = (
            shlex.split(line.strip().removeprefix(".venv/bin/"), comments=True) for line in lines
        )
        return [words for words in commands if words]


def blocks(*pages):
    return [Block(*found) for page in pages for found in BLOCK.findall(page.read_text("utf-8"))]


def quoted(page):
    """What stands between single backticks."""
    prose = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]


def reason_not_run(words):
    return next((start for start in NOT_RUN if " ".join(words).startswith(start)), None)


def every_command(*groups):
    for name, command in (each for group in groups for each in group.commands.items()):
        yield name, command
        if hasattr(command, "commands"):
            yield from ((f"{name} {inner}", each) for inner, each in every_command(command))


MODULES = [import_module(each.name) for each in iter_modules(cli.__path__, "medrounds.cli.")]
APPS = [getattr(each, "app", None) for each in MODULES] + [t.commands() for t in TASKS.values()]
COMMANDS = dict(every_command(*map(get_group, filter(None, APPS))))


def command_of(words):
    """The command that these words after `medrounds` name, and its arguments."""
    length = 2 if " ".join(words[:2]) in COMMANDS else 1
    return COMMANDS[" ".join(words[:length])], words[length:]


def options(command):
    return {"--help"} | {
        name for each in command.params for name in each.opts + each.secondary_opts
    }


def parse(words):
    """In a scratch folder, since a command may check that its files exist."""
    if words[0] == "sudo" and "/opt/medrounds/bin/medrounds" in words:
        words = ["medrounds", *words[words.index("/opt/medrounds/bin/medrounds") + 1 :]]
    if words[0] == "medrounds":
        for word in filter(re.compile(r"\w[\w/]*(/|\.\w+)").fullmatch, words):
            Path(word).parent.mkdir(parents=True, exist_ok=True)
            Path(word).mkdir(exist_ok=True) if word.endswith("/") else Path(word).touch()
        command, arguments = command_of(words[1:])
        command.make_context("medrounds", arguments)
    elif words[0] == "make":
        assert re.search(rf"^{words[1]}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
    elif words[0] == "pip":
        subprocess.run([sys.executable, "-m", *words, "--help"], check=True, capture_output=True)
    elif words[:2] == ["python", "-m"]:
        assert find_spec(words[2])


def write_files(folder, pages):
    """The files that these pages show, and an image for each row of a manifest."""
    for block in blocks(*pages):
        if block.file and block.file not in TRIED_ELSEWHERE:
            (path := folder / block.file).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block.text, "utf-8")
            if block.text.startswith("image,"):
                for at, row in enumerate(csv.DictReader(io.StringIO(block.text))):
                    Image.radial_gradient("L").resize((64 + at, 64)).save(
                        path.parent / row["image"]
                    )


@pytest.fixture
def demo_folder(trained_samples_folder, tmp_path, monkeypatch):
    """With a cache of its own, which the examples prune and erase."""
    folder = shutil.copytree(trained_samples_folder, tmp_path / "demo")
    write_files(folder, PAGES)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MEDROUNDS_START_WORKER", "false")
    yield folder
    shutil.rmtree(folder)


def run_command(words, request, monkeypatch):
    assert words[0] == "medrounds", f"Run it, or give the reason in NOT_RUN: {words}"
    arguments = words[1:]
    if arguments[0] in ("demo", "serve"):
        with Server(Path.cwd(), [*MEDROUNDS, *arguments, "--no-browser", "--port", "0"]):
            return
    if arguments[0] == "move-database":
        arguments[1] = request.getfixturevalue("postgres").new_database()
    monkeypatch.setattr(sys, "stdin", io.StringIO("a password, piped in\n"))
    monkeypatch.setattr(sys, "argv", ["medrounds", *arguments])
    with pytest.raises(SystemExit) as ended, redirect_stdout(io.StringIO()) as printed:
        cli.main()
    assert not ended.value.code
    assert re.search(PRINTS.get(shlex.join(words), ""), printed.getvalue()), printed.getvalue()


def run_python(block, names):
    """Run each statement, and hold its value against its comment and against RETURNS."""
    for statement in ast.parse(block.text).body:
        if not isinstance(statement, ast.Expr):
            exec(ast.unparse(statement), names)
            continue
        comment = block.text.splitlines()[statement.end_lineno - 1].partition("  # ")[2]
        if comment.startswith("or "):
            for word in comment.removeprefix("or ").split(", "):
                other = copy.deepcopy(statement.value)
                arguments = [*other.args, *(each.value for each in other.keywords)]
                texts = [each for each in arguments if isinstance(getattr(each, "value", 0), str)]
                texts[-1].value = word
                eval(ast.unparse(other), names)
        source = ast.get_source_segment(block.text, statement)
        value = eval(source, names)
        if isinstance(value, pd.DataFrame):
            assert len(value), source
            if re.fullmatch(r"\w+(, \w+)+", comment):
                assert list(value.columns) == comment.split(", "), source
        assert source not in RETURNS or RETURNS[source](value), (source, value)


def has_examples(page):
    return any(block.language in ("sh", "python") for block in blocks(page))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, demo_folder, request, monkeypatch):
    names = {}
    if any("pacs" in block.text for block in blocks(page)):
        visits = [("P17", "20240301"), ("P17", "20240314"), ("P18", "20240402")]
        request.getfixturevalue("pacs").store(*(radiograph(*each) for each in visits))
    if any("SERVER_TOKEN" in block.text for block in blocks(page)):
        server = Server(demo_folder)
        request.addfinalizer(server.__exit__)
        monkeypatch.setenv("SERVER_URL", server.url)
        monkeypatch.setenv("SERVER_TOKEN", Workspace(demo_folder).tokens.create("manual"))
    for block in blocks(page):
        if block.language == "python":
            run_python(block, names)
        for words in block.commands():
            print("$", *words)
            parse(words) if reason_not_run(words) else run_command(words, request, monkeypatch)


def test_no_block_or_excuse_is_passed_over():
    every = blocks(*PAGES)
    assert 2 * len(every) == sum(page.read_text("utf-8").count("```") for page in PAGES)
    others = [each for each in every if not each.file and each.language not in ("sh", "python")]
    assert [each.text.split()[0] for each in others] == ["app.py"]  # The tree of the source.
    assert {each.file for each in every if each.file.startswith("/")} == TRIED_ELSEWHERE
    used = {reason_not_run(words) for block in every for words in block.commands()}
    assert NOT_RUN.keys() - used <= {"python -m benchmarks"}
    assert PRINTS.keys() <= {shlex.join(words) for block in every for words in block.commands()}
    assert [each for each in RETURNS if not any(each in block.text for block in every)] == []


def test_the_reference_is_what_the_code_says():
    assert reference.PAGE.read_text("utf-8") == reference.reference(), "python -m tests.reference"


def test_the_examples_in_help_parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, command in COMMANDS.items():
        if not hasattr(command, "commands"):
            example = command.help.partition("Example: ")[2].partition(" > ")[0]
            assert example.startswith(f"medrounds {name}")
            parse(shlex.split(example))


def test_every_command_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in COMMANDS if f"medrounds {name}" not in manual] == []


@each_page
def test_quoted_commands_options_and_variables_exist(page):
    from medrounds.settings import Settings
    from training.cluster import Cluster

    variables = {"MEDROUNDS_PKUSEG_MODEL", "MEDROUNDS_TEST_DATA"} | {
        (kind.model_config["env_prefix"] + field).upper()
        for kind in (Settings, Cluster)
        for field in kind.model_fields
    }
    assert set(re.findall(r"MEDROUNDS_[A-Z_]+", page.read_text("utf-8"))) <= variables
    for words in map(str.split, quoted(page)):
        given = {word for word in words if word.startswith("--")}
        if words[0] == "medrounds" and len(words) > 1 and words[1] != "--help":
            command, arguments = command_of(words[1:])
            assert given <= options(command), words
            # What follows a group, such as `user`, has to be one of its commands.
            assert not hasattr(command, "commands") or set(arguments) <= given, words
        elif words[0] in given and page.name != "figures.md":  # Its options are the benchmarks'.
            assert any(given <= options(command) for command in COMMANDS.values()), words


@each_page
def test_links_lead_to_files_and_headings(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert heading in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in titles]


def test_the_chinese_guide_has_the_sections_and_tables_of_the_english_one():
    english, chinese = (
        re.findall(r"(?m)^(?:#+|-|\|(?: `[^|]*` \|)?)", (ROOT / "docs" / name).read_text("utf-8"))
        for name in ("annotator.md", "annotator.zh.md")
    )
    assert chinese == english


def test_the_source_names_only_pages_that_exist():
    packages = ("benchmarks", "core", "medrounds", "pages", "training")
    sources = (path.read_text("utf-8") for each in packages for path in (ROOT / each).rglob("*.py"))
    named = {page for source in sources for page in re.findall(r"docs/[\w-]+\.md", source)}
    assert named and [page for page in named if not (ROOT / page).exists()] == []
