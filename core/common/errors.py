"""The one exception that reaches users as a message and not as a traceback."""

from pathlib import Path

from core.common.language import tr


class UserError(Exception):
    """A problem that the user can mend. The message names the cause."""


class FileError(UserError):
    """A problem at a known place in a user's file."""

    def __init__(self, path: Path, line: int | None, cause: str) -> None:
        self.path, self.line, self.cause = path, line, cause
        place = path.name if line is None else tr("{name}, line {line}", name=path.name, line=line)
        super().__init__(f"{place}: {cause}")
