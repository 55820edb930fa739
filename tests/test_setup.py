import subprocess
import sys

from tests.support import ROOT


def test_both_ways_of_starting_the_app_have_the_same_settings():
    beside_app, packaged = (
        folder / ".streamlit" / "config.toml" for folder in (ROOT, ROOT / "pages")
    )
    assert beside_app.read_text() == packaged.read_text()


def imported_by(code):
    script = (
        f"import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); {code}"
    )
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stderr.split()
    )


def test_help_imports_nothing_heavy():
    loaded = imported_by(
        "sys.argv = ['medrounds', '--help']; from medrounds.cli import main; main()"
    )
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "sqlalchemy", "streamlit", "torch"}


def test_the_web_process_starts_without_torch():
    loaded = imported_by(
        "import pages.web.server, pages.home, pages.tasks.entities.page, pages.models, pages.data"
    )
    assert "streamlit" in loaded
    assert not loaded & {"torch", "transformers"}
