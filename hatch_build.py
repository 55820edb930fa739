"""Gives the wheel one top-level package.

`core`, `training` and `pages` are common names: a user's own folders would shadow them, and pip
would let another package overwrite them. So the wheel holds them inside `medrounds`, with their
import statements rewritten. An editable install runs the source as it is.
"""

import ast
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MOVED = ("core", "training", "pages")


def rewritten(source: bytes) -> bytes:
    """The source with the moved packages imported from `medrounds`. Line numbers do not change."""
    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and not node.level and _is_moved(node.module or ""):
            old, new = b"from ", b"from medrounds."
        elif isinstance(node, ast.Import) and any(_is_moved(each.name) for each in node.names):
            if any(each.name not in MOVED for each in node.names):
                raise ValueError(f"Write `{ast.unparse(node)}` as `from ... import ...`.")
            old, new = b"import ", b"from medrounds import "
        else:
            continue
        lines[node.lineno - 1] = lines[node.lineno - 1].replace(old, new, 1)
    return b"".join(lines)


def _is_moved(module: str) -> bool:
    return module.partition(".")[0] in MOVED


class OnePackage(BuildHookInterface):
    """Builds the wheel from a rewritten copy of the source."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch, root = Path(tempfile.mkdtemp()), Path(self.root)
        if version == "editable":
            return
        target, ignore = self.scratch / "medrounds", shutil.ignore_patterns("__pycache__")
        shutil.copytree(root / "medrounds", target, ignore=ignore)
        for package in MOVED:
            shutil.copytree(root / package, target / package, ignore=ignore)
        for path in target.rglob("*.py"):
            path.write_bytes(rewritten(path.read_bytes()))
        build_data["force_include"][str(target)] = "medrounds"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.scratch)
