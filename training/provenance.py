"""Which code trained a model."""

from importlib.metadata import version
from pathlib import Path

from core.common.files import text_digest


def code_version() -> str:
    """The release, a hash of the modelling code as it is on disk, and the libraries that matter."""
    root = Path(__file__).parents[1]
    sources = sorted(
        path for package in ("core", "training") for path in (root / package).rglob("*.py")
    )
    digest = text_digest(*(path.read_text(encoding="utf-8") for path in sources))[:12]
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "transformers", "timm"))
    return f"medrounds {version('medrounds')}, code {digest}, {libraries}"
