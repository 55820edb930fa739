"""The built-in sample: `sample.txt`, written out as pairs, a graph and synonyms."""

from pathlib import Path
from typing import Any

import pandas as pd

from core.kkbert.graph import ALIAS_COLUMNS, GRAPH_COLUMNS

SOURCE = Path(__file__).with_name("sample.txt")


def write(folder: Path) -> tuple[Path, dict[str, Any]]:
    """The pairs all match, so the import samples the negatives."""
    pairs: list[tuple[str, ...]] = []
    graph, aliases = [], []
    for line in SOURCE.read_text(encoding="utf-8").splitlines():
        marker, _, rest = line.partition(" ")
        if marker == "=":
            department = rest
        elif marker == "==":
            disease, *synonyms = rest.split()
            aliases += [(synonym, disease) for synonym in synonyms]
        elif marker == "@":
            for relation, *tails in map(str.split, rest.split(";")):
                graph += [(disease, relation, tail) for tail in tails]
        elif marker not in ("", "#"):
            pairs.append((f"s{len(pairs) + 1}", *line.split(" | "), department))

    tables = {
        "pairs": pd.DataFrame(pairs, columns=["id", "question", "answer", "department"]).assign(
            label=1
        ),
        "graph": pd.DataFrame(graph, columns=GRAPH_COLUMNS),
        "aliases": pd.DataFrame(aliases, columns=ALIAS_COLUMNS),
    }
    paths = {name: folder / f"{name}.csv" for name in tables}
    for name, table in tables.items():
        table.to_csv(paths[name], index=False)
    return paths.pop("pairs"), paths
