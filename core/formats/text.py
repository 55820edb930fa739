"""Users' text files, plain, gzipped or zipped, and JSON Lines."""

import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

import chardet

from core.common.errors import FileError
from core.common.language import tr
from core.formats import limits
from core.formats.archives import members, opened

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030"]
NEXT_IN_ARRAY = re.compile(r"\s*[\[,]\s*(?=[^\s\]])")
LFS_POINTER = b"version https://git-lfs."
SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def inner_name(path: Path) -> str:
    """The name, in lower case, of the file itself or of the one that it holds packed."""
    if path.suffix.lower() == ".zip":
        with opened(path) as archive:
            return Path(_only_member(path, archive).filename).name.lower()
    return path.name.lower().removesuffix(".gz")


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it is gzipped or zipped. Raises a `UserError` past the limit."""
    try:
        limits.check_bytes(path, path.stat().st_size)
        with ExitStack() as stack:
            stream: Any
            if path.suffix.lower() == ".zip":
                archive = stack.enter_context(opened(path))
                member = _only_member(path, archive)
                limits.check_bytes(path, member.file_size)
                stream = archive.open(member)
            elif path.suffix.lower() == ".gz":
                _check_gzip_size(path)
                stream = gzip.open(path)  # noqa: SIM115
            else:
                stream = path.open("rb")
            content = stack.enter_context(stream).read()
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise FileError(path, None, tr("cannot be read ({cause}).", cause=cause)) from error
    if content.startswith(LFS_POINTER):
        raise FileError(path, None, tr("is a Git LFS pointer. Fetch the data with `git lfs pull`."))
    return content


def _check_gzip_size(path: Path) -> None:
    """A gzip file does not state its size reliably, so it is unpacked once into nothing."""
    with gzip.open(path) as stream:
        limits.check_bytes(path, stream.seek(limits.FILE_BYTES + 1))


def _only_member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    found = members(archive)
    if len(found) != 1:
        raise FileError(
            path, None, tr("must hold one file, and holds {count:,}.", count=len(found))
        )
    return found[0]


def read_text(path: Path) -> str:
    """The file's text, from UTF-8 with or without a mark, UTF-16 or GB18030."""
    content = read_bytes(path)
    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=ENCODINGS, no_match_encoding=None
    )
    try:
        return content.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        cause = tr("is not UTF-8, UTF-16 or GB18030 text. Save it as UTF-8.")
        raise FileError(path, None, cause) from error


def beginning(path: Path, size: int = 200_000) -> str:
    """The ASCII of a file's first bytes, in any of the encodings, for a quick look at its layout."""
    if path.suffix.lower() in (".gz", ".zip"):
        start = read_bytes(path)[:size]
    else:
        with path.open("rb") as stream:
            start = stream.read(size)
    return start.replace(b"\0", b"").decode("ascii", "replace").lstrip("\ufffd")


def lines_of(utf8: bytes) -> io.TextIOWrapper:
    """Not splitlines(), which also splits at U+2028 and the like inside a sentence."""
    return io.TextIOWrapper(io.BytesIO(utf8), "utf-8")


def numbered_lines(path: Path, keep_blank: bool = False) -> Iterator[tuple[int, str]]:
    """The lines, numbered from 1, without their ends."""
    for number, line in enumerate(lines_of(read_text(path).encode()), 1):
        if keep_blank or line.strip():
            yield number, line.removesuffix("\n")


def json_lines(
    path: Path, reject: Callable[[Path, int, str], None] | None = None
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's object. A bad line goes to `reject` or, without one, is a `FileError`."""
    for number, line in _json_records(path):
        try:
            record = parse_json(line, path, number)
            if not isinstance(record, dict):
                raise FileError(path, number, tr("each line must be one JSON object, in { }."))
        except FileError as error:
            if reject is None:
                raise
            reject(path, error.line or number, error.cause)
        else:
            yield number, record


def _json_records(path: Path) -> Iterator[tuple[int, str]]:
    """The file's lines or, if it is one array of objects, each of those with its first line.

    Objects that share a line are numbered on from it, so that each has a number of its own.
    """
    lines = numbered_lines(path)
    first = next(lines, None)
    if first and first[1].strip() == "{":  # One object, laid out over many lines.
        yield 1, read_text(path)
        return
    if first is None or not re.match(r"\s*\[\s*(\{|$)", first[1]):
        yield from chain([first] if first else [], lines)
        return
    parse_json(text := read_text(path), path)
    line, number, start, end = 1, 0, 0, 0
    while following := NEXT_IN_ARRAY.match(text, end):
        line += text.count("\n", start, following.end())
        start = following.end()
        _, end = json.JSONDecoder().raw_decode(text, start)
        yield (number := max(line, number + 1)), text[start:end]


def parse_json(text: str, path: Path, first_line: int = 1) -> Any:
    """Parse JSON that begins at `first_line` of a file. A fault is a `FileError` with its line."""
    try:
        value = json.loads(text)
        if text.count("[") + text.count("{") > limits.JSON_DEPTH and _is_too_deep(value):
            raise _too_deep(path, first_line)
        if SURROGATE.search(text):  # Half of a pair is valid JSON, and cannot be stored.
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        cause = tr(
            "not valid JSON ({msg}, at character {colno}).", msg=error.msg, colno=error.colno
        )
        raise FileError(path, first_line + error.lineno - 1, cause) from error
    except RecursionError as error:
        raise _too_deep(path, first_line) from error
    except UnicodeEncodeError as error:
        cause = tr("the text holds half of a Unicode surrogate pair.")
        raise FileError(path, first_line, cause) from error
    except ValueError as error:
        raise FileError(path, first_line, tr("a number has too many digits.")) from error
    return value


def _too_deep(path: Path, line: int) -> FileError:
    cause = tr(
        "the JSON is nested more deeply than the limit of {json_depth} levels.",
        json_depth=limits.JSON_DEPTH,
    )
    return FileError(path, line, cause)


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limits.JSON_DEPTH):
        parts = (each.values() if isinstance(each, dict) else each for each in level)
        level = [part for each in parts for part in each if isinstance(part, dict | list)]
    return bool(level)
