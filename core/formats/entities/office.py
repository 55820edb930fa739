"""The text of Word and PDF files."""

import re
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Lock
from typing import Any

from core.common.errors import FileError
from core.common.language import tr
from core.formats import limits
from core.formats.archives import members, opened
from core.formats.entities.prose import HAN

_PDFIUM = Lock()  # It serves one thread at a time.
# A line that was only wrapped: in the middle of Chinese, or of a word that PDFium has marked.
_WRAPPED = re.compile(rf"(?<=[{HAN}，、；]{{12}})\r\n(?=[{HAN}，。、；])|[\x02\ufffe]")


def read_word(path: Path) -> str:
    """A line for each paragraph, those in tables included, as it reads with changes accepted."""
    import docx
    from lxml.etree import LxmlError

    try:
        if not zipfile.is_zipfile(path):  # Neither is a .doc file, or one with a password.
            raise ValueError
        with opened(path) as archive:
            limits.check_bytes(path, sum(member.file_size for member in members(archive)))
        body = docx.Document(str(path)).element.body
    except (KeyError, ValueError, LxmlError) as error:
        cause = tr("is not a Word document that can be read. Save it as .docx, with no password.")
        raise FileError(path, None, cause) from error
    return "\n".join(_paragraphs(body)).replace("\N{SOFT HYPHEN}", "")


def _paragraphs(body: Any) -> Iterator[str]:
    # python-docx's own text leaves out tracked insertions and content controls.
    for paragraph in body.xpath(".//w:p[not(ancestor::w:p)]"):
        runs = paragraph.xpath(
            ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]"
        )
        yield "".join(run.text for run in runs)


def read_pdf(path: Path) -> str:
    """The text of all pages. A scan, which has none, is a `FileError`."""
    import pypdfium2

    limits.check_bytes(path, path.stat().st_size)
    try:
        with _PDFIUM, pypdfium2.PdfDocument(path) as document:
            text = "\r\n".join(page.get_textpage().get_text_range() for page in document)
    except pypdfium2.PdfiumError as error:
        cause = tr("is not a PDF that can be read. It may be damaged, or need a password.")
        raise FileError(path, None, cause) from error
    if not text.strip():
        cause = tr("has no text. If it is a scan, run text recognition (OCR) on it first.")
        raise FileError(path, None, cause)
    return _WRAPPED.sub("", text)


READERS: dict[str, Callable[[Path], str]] = {".docx": read_word, ".pdf": read_pdf}
