"""The built-in sample: synthetic patients whose lesions grow and shrink, with reports that say so."""

from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from core.medst.questions import CHANGES, FRONTAL, LATERAL
from medrounds.tasks.patients.phantoms import Lesion, draw

PATIENTS = 60
FINDINGS = ["consolidation", "effusion", "mass", "nodule"]
SIZES = ["", "small", "moderate", "large"]
CHANGE_WORDS = dict(
    zip(
        CHANGES,
        (["decreased", "improved"], ["unchanged", "stable"], ["increased", "worsened"]),
        strict=True,
    )
)
SPLITS = ["test", "train", "train", "train", "dev", "test", "train", "train", "train", "train"]

Tables = dict[str, list[dict[str, Any]]]


def write(folder: Path, patients: int = PATIENTS) -> tuple[Path, dict[str, Any]]:
    (folder / "images").mkdir(parents=True)
    tables: Tables = defaultdict(list)
    for number in range(patients):
        _patient(folder, number, tables)
    tables["sentence_pairs"] = _sentence_pairs()
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)
    return folder, {}


def _patient(folder: Path, number: int, tables: Tables) -> None:
    random = np.random.default_rng(number)
    patient, build = f"Phantom {number + 1:02}", random.uniform(0.92, 1.05)
    count = 8 if number == 0 else int(random.integers(2, 5))
    # Findings are dealt in turn, so that each split has some of each.
    turn = number + number // len(SPLITS)
    own = {FINDINGS[turn % len(FINDINGS)], str(random.choice(FINDINGS))}
    courses = {_lesion(name, random): _course(count, random) for name in sorted(own)}
    day, prior = 0, ""
    for at in range(count):
        sizes = {lesion: course[at] for lesion, course in courses.items()}
        before = {lesion: course[at - 1] for lesion, course in courses.items()} if at else {}
        shown = {lesion: size for lesion, size in sizes.items() if size}
        views = [FRONTAL, LATERAL]
        if number and "mass" not in own and (chance := random.random()) < 0.5:
            views = [LATERAL] if chance < 0.04 else [FRONTAL]
        report = "" if number and random.random() < 0.05 else _report(sizes, before, random)
        names = [f"images/{number + 1:02}-{at + 1}-{view}.jpg" for view in views]
        for view, name in zip(views, names, strict=True):
            image, boxes = draw(view, build, shown, random)
            image.save(folder / name, quality=92)
            findings = "|".join(lesion.finding for lesion in shown) or "No finding"
            tables["manifest"].append(
                {"image": name, "patient": patient, "day": day, "view": view, "report": report}
                | {"findings": findings * (name == names[0]), "split": SPLITS[number % len(SPLITS)]}
            )
            tables["boxes"] += [
                dict(zip(["image", "phrase", "x", "y", "w", "h"], [name, f, *box], strict=True))
                for f, box in boxes.items()
            ]
        tables["progression"] += [
            {"image": names[0], "prior": prior, "finding": lesion.finding}
            | {"progression": _change(size, sizes[lesion])}
            for lesion, size in before.items()
            if size or sizes[lesion]
        ]
        day, prior = day + int(random.choice([2, 3, 7, 14, 30, 60])), names[0]


def _lesion(finding: str, random: np.random.Generator) -> Lesion:
    side = str(random.choice(["right", "left"]))
    return Lesion(finding, side, random.uniform(0.28, 0.55), random.uniform(-0.14, 0.02))


def _course(count: int, random: np.random.Generator) -> list[int]:
    """Sizes from 0 to 3, which keep their direction until they reach an end."""
    sizes, way = [int(random.integers(4))], int(random.choice([-1, 1]))
    while len(sizes) < count:
        way = way if 0 <= sizes[-1] + way <= 3 else -way
        sizes.append(sizes[-1] + way * (random.random() < 0.78))
    return sizes


def _change(before: int, now: int) -> str:
    return CHANGES[1 + int(np.sign(now - before))]


def _named(lesion: Lesion) -> str:
    if lesion.finding == "mass":
        return "mass behind the heart"
    if lesion.finding == "effusion":
        return f"{lesion.side} pleural effusion"
    return f"{lesion.side} {'upper' if lesion.height < 0.42 else 'middle'} zone {lesion.finding}"


def _report(
    sizes: dict[Lesion, int], before: dict[Lesion, int], random: np.random.Generator
) -> str:
    sentences = []
    for lesion, size in sizes.items():
        if size and before.get(lesion):
            change = random.choice(CHANGE_WORDS[_change(before[lesion], size)])
            sentences.append(f"{SIZES[size]} {_named(lesion)}, {change}")
        elif size:
            sentences.append(f"{'new ' * (lesion in before)}{SIZES[size]} {_named(lesion)}")
        elif before.get(lesion):
            sentences.append(f"the {_named(lesion)} has resolved")
    present = {lesion.finding for lesion, size in sizes.items() if size}
    if not present:
        sentences.append("the lungs are clear")
    sentences.append(f"no {random.choice(sorted({*FINDINGS} - present))}")
    return " ".join(f"{sentence.capitalize()}." for sentence in sentences)


def _sentence_pairs() -> list[dict[str, Any]]:
    pairs = []
    for finding, size, at in product(FINDINGS, SIZES[1:], range(len(CHANGES))):
        opening = f"{size.capitalize()} {_named(Lesion(finding, 'left', 0.3, 0))}"
        first, same = CHANGE_WORDS[CHANGES[at]]
        other = CHANGE_WORDS[CHANGES[at - 1]][1]
        pairs += [
            {"sentence_1": f"{opening}, {first}.", "sentence_2": f"{opening}, {word}."}
            | {"category": category}
            for word, category in ((same, "paraphrase"), (other, "contradiction"))
        ]
    return pairs
