"""Small files that the first release misread or refused. They are no part of a clone.

Each folder's `expected.txt` has the command and the right result, which a function here checks.
"""

import os
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from core.formats.reading import NeedsChoice
from core.formats.xray.pixels import read_pixels
from medrounds import UserError, Workspace
from tests.data.readers import read
from tests.support import DATA, cli

CASES = DATA.parent / "cases" / "files"
COUGH = "咳嗽吃什么？", "可以吃梨。"
YES, NO = "present", "absent"


def command(columns=None, assume=None, which=0):
    """Read what the case's own command reads."""
    typed = re.findall(r"medrounds import (.*?) --name", Path("expected.txt").read_text("utf-8"))
    task, path, *rest = shlex.split(typed[which])
    pairs = list(zip(rest[::2], rest[1::2], strict=True))
    chosen = dict(value.split("=") for option, value in pairs if option == "--column")
    paths = {option[2:]: Path(value).absolute() for option, value in pairs if option != "--column"}
    return read(task, Path(path).absolute(), chosen | (columns or {}), assume, **paths)


def stop():
    with pytest.raises(NeedsChoice) as error:
        command()
    return str(error.value)


def ascii_locale():
    plain = {"LC_ALL": "C", "LANG": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = cli("ws", "import", "qa", "qa.csv", "--name", "t", env=os.environ | plain)
    return done.returncode, "holds 2 pairs" in done.stdout


def queue_question():
    with pytest.raises(UserError) as error:
        runpy.run_path("run.py")
    return str(error.value)


def relabelling():
    workspace = Workspace("ws")
    workspace.import_dataset("qa", "a.csv", name="t")
    checked = workspace.check_import("qa", "b.csv", name="t").conflicts.sentences()
    return checked, workspace.import_dataset("qa", "b.csv", name="t", replace=True).import_notes


def renamed_class():
    dataset = runpy.run_path("run.py")["t"]
    return dataset.classes.table()["name"].tolist(), sorted(dataset.terms("Anticoagulants"))


def inverse_shape():
    result = command()
    [stored] = result.imported.files.values()
    return read_pixels(stored)[0, [0, -1]].tolist(), "disagree" in result.notes


# For each case: what to look at, and what must be seen there.
RIGHT = {
    "aliases-several-in-cell": (
        lambda: command().table("aliases"),
        [("伤风", "感冒"), ("着凉", "感冒")],
    ),
    "ascii-locale-traceback": (ascii_locale, (0, True)),
    "brat-ann-as-terms": (lambda: command().classes, {"Warfarin": ["Drug"], "heparin": ["Drug"]}),
    "chinese-lateral-description": (
        lambda: command().column("view", by="file"),
        {"1.dcm": "", "2.dcm": "lateral", "3.dcm": "lateral"},
    ),
    "cmekg-spo-list": (lambda: command().table("graph"), [("感冒", "临床表现", "咳嗽")]),
    "coco-ignored": (
        lambda: (command().said("box"), command().column("patient")),
        ({"1.png": {"nodule": [[5, 6, 10, 12]]}}, {"1.png": "1", "2.png": "2"}),
    ),
    "conll-label-ends-in-letter": (lambda: command().classes, {"viral jaundice": ["Hepatitis B"]}),
    "conll-label-with-space": (
        lambda: command().classes,
        {"Warfarin": ["Drug"], "nose bleeds": ["Adverse Event"]},
    ),
    "conll-suffix-tags": (
        lambda: (command().classes, len(command().table("sentences"))),
        ({"咳嗽": ["SIGNS"], "腹部": ["BODY"]}, 1),
    ),
    "dicom-inverse-shape": (inverse_shape, ([1, 0], True)),
    "dicom-not-chest": (
        lambda: ([*command().column("id", by="file")], [*command().left_out()]),
        (["chest.dcm"], ["breast.dcm", "form.dcm", "knee.dcm"]),
    ),
    "dicom-shared-anonymous-id": (lambda: len({*command().column("patient").values()}), 2),
    "doccano-export": (lambda: command().classes, {"Warfarin": ["Drug"]}),
    "findings-chinese-normal": (
        lambda: command().said(),
        {"1.png": {"胸腔积液": NO}, "2.png": {"胸腔积液": YES}, "3.png": {"胸腔积液": NO}},
    ),
    "findings-long-dropped": (
        lambda: command().said()["2.png"],
        {"effusion": YES, "atelectasis": YES},
    ),
    "findings-one-column-each": (
        lambda: command().said()["2.png"],
        {"cardiomegaly": NO, "effusion": YES, "pneumothorax": NO},
    ),
    "findings-zero-one": (
        lambda: ("--assume finding=NAME" in stop(), command(assume={"finding": "Edema"}).said()),
        (True, {"1.png": {"edema": NO}, "2.png": {"edema": YES}}),
    ),
    "fullwidth-projection": (lambda: command().column("projection"), {"1.png": "PA"}),
    "graph-ownthink-header": (
        lambda: command().table("graph"),
        [("咳嗽", "宜吃", "梨"), ("咳嗽", "忌吃", "辣椒")],
    ),
    "graph-wide-table": (
        lambda: [triple[1:] for triple in command().table("graph") if triple[0] == "胃炎"],
        [("科室", "消化内科"), ("症状", "腹痛"), ("症状", "反酸"), ("可以吃", "山药")],
    ),
    "huatuo-lite-label": (
        lambda: (
            "--column department=label" in stop(),
            command({"department": "label"}).column("department"),
        ),
        (True, {"1": "内科", "2": "儿科"}),
    ),
    "json-in-folder-patients": (
        lambda: (command().column("patient", "date"), command().said()),
        (
            {"1.png": ("P1", "2021-03-01"), "2.png": ("P1", "2021-04-01")},
            {"1.png": {"effusion": YES}, "2.png": {"effusion": NO}},
        ),
    ),
    "labelstudio-choices": (lambda: command().said()["2"], {"effusion": YES, "edema": YES}),
    "labelstudio-two-annotators": (
        lambda: command().votes,
        {
            ("11", "match", "1"): "match",
            ("11", "match", "2"): "match",
            ("12", "match", "1"): "no_match",
        },
    ),
    "labelstudio-upload-path": (lambda: command().column("file"), {"1": "0a1b2c3d-1.png"}),
    "manifest-ignores-dicom-tags": (
        lambda: command().column("date", "view"),
        {
            "b.dcm": ("2021-03-01", "frontal"),
            "a.dcm": ("2021-06-01", "frontal"),
            "c.dcm": ("2021-06-01", "lateral"),
        },
    ),
    "merged-class-cell": (lambda: [*command().classes.values()], [["抗凝药"]] * 3),
    "merged-question-cell": (
        lambda: command().pairs,
        [(*COUGH, "match"), (COUGH[0], "骨折要固定。", "no_match")],
    ),
    "padchest-date": (
        lambda: [[*command(which=at).column("date").values()][:2] for at in (0, 1)],
        [["2014-09-15", "2015-01-01"]] * 2,
    ),
    "padchest-view": (lambda: command().column("view", "projection")["b.png"], ("frontal", "AP")),
    "patient-cd": (
        lambda: (command().column("patient", by="file"), len(command().left_out())),
        ({"I1": "P1", "I2": "P1"}, 7),
    ),
    "prodigy-answer": (
        lambda: command().pairs,
        [(*COUGH, "match"), ("失眠怎么办？", "要固定。", "no_match")],
    ),
    "queue-question-name": (
        queue_question,
        "Pairs have no question “label”. Their label is the question “match”.",
    ),
    "relabel-says-unchanged": (
        relabelling,
        (["Imported labels that these files change: 2."], ["Imported labels changed: 2."]),
    ),
    "relative-boxes": (
        lambda: ("smaller than a pixel" in stop(), command(assume={"boxes": "centre"}).said("box")),
        (True, {"1.png": {"nodule": [[25.6, 24, 12.8, 16]]}}),
    ),
    "renamed-class-twice": (renamed_class, (["Anticoagulants"], ["apixaban", "warfarin"])),
    "rsna-row-per-box": (
        lambda: ([*command().column("id")], command().said("box")),
        (["aa", "bb"], {"bb": {"pneumonia": [[5, 6, 10, 12], [30, 6, 10, 12]]}}),
    ),
    "sharegpt": (lambda: command().pairs, [(*COUGH, "match")]),
    "term-before-dose": (lambda: command().mentions, ["华法林", "维生素K", "CT", "aspirin"]),
    "terms-chinese-comma": (
        lambda: (command().column("aliases"), command().classes, command().mentions),
        ({"感冒": ["伤风", "着凉"]}, {"感冒": ["内科", "呼吸内科"]}, ["着凉"]),
    ),
    "terms-class-case": (lambda: [*command().classes.values()], [["Anticoagulants"]] * 2),
    "terms-python-list": (
        lambda: (command().column("aliases"), command().classes, command().mentions),
        ({"warfarin": ["Coumadin", "Jantoven"]}, {"warfarin": ["anticoagulants"]}, ["Coumadin"]),
    ),
    "terms-unknown-header": (
        lambda: ("--column name=" in stop(), command({"name": "description"}).classes["pneumonia"]),
        (True, ["respiratory"]),
    ),
}


@pytest.mark.parametrize("case", RIGHT)
def test_a_case_gives_its_right_result(case, tmp_path, monkeypatch):
    if not (CASES / case).is_dir():
        pytest.skip(f"There are no cases in {CASES}, beside MEDROUNDS_TEST_DATA")
    for source in filter(Path.is_file, (CASES / case).rglob("*")):
        (copy := tmp_path / source.relative_to(CASES / case)).parent.mkdir(
            parents=True, exist_ok=True
        )
        shutil.copyfile(source, copy)
    monkeypatch.chdir(tmp_path)
    if Path("make.py").exists():
        runpy.run_path("make.py")
    look, right = RIGHT[case]
    assert look() == right
