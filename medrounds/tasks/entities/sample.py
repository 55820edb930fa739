"""The built-in sample: `sample.txt`, written out as a plain entity corpus."""

import json
import random
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).with_name("sample.txt")
STARTER_SEEDS = 3


def write(folder: Path) -> tuple[Path, dict[str, Any]]:
    """Each class starts with a few seeds. Its full membership is only used for scoring."""
    entities: list[dict[str, Any]] = []
    sentences: list[dict[str, Any]] = []
    classes: list[dict[str, Any]] = []
    general: list[str] = []
    patterns = general
    chooser = random.Random(0)
    for line in SOURCE.read_text(encoding="utf-8").splitlines():
        marker, _, rest = line.partition(" ")
        if marker == "=":
            coarse = rest
            patterns = general = []
        elif marker == "==":
            classes.append({"id": rest, "coarse": coarse, "members": []})
            patterns = []
        elif marker == ">":
            patterns.append(rest)
        elif marker not in ("", "#"):
            names, own = line.split(" | ")
            name, *aliases = names.split(", ")
            entities.append(
                {"id": (entity := f"e{len(entities)}"), "name": name, "aliases": aliases}
            )
            classes[-1]["members"].append(entity)
            for pattern in [own, chooser.choice(patterns), *chooser.sample(general, 2)]:
                start, text = pattern.index("@"), pattern.replace("@", name)
                mention = {"entity": entity, "start": start, "end": start + len(name)}
                sentences.append({"text": text[0].upper() + text[1:], "mentions": [mention]})

    seeds = [each | {"members": each["members"][:STARTER_SEEDS]} for each in classes]
    files = {"entities": entities, "sentences": sentences, "classes": classes, "seeds": seeds}
    for name, records in files.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    return folder, {"reference": True}
