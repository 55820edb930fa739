"""CoNLL in its usual variants: a token and its tag on each line."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from core.common.language import tr
from core.formats.entities import prose
from core.formats.entities.concepts import Concepts, Mark
from core.formats.entities.parsed import Parsed
from core.formats.ledger import Contents
from core.formats.tables.cells import tidy
from core.formats.text import inner_name, numbered_lines

SUFFIXES = (".conll", ".conllu", ".iob", ".iob2", ".bio", ".bioes", ".bmes")
SNIFFED_LINES = 500
LEAST_TAGGED = 0.6
LONGEST_SENTENCE = 1000
"""In tokens. A longer block is a whole document, as some files have no blank lines."""
PREFIXED = re.compile(r"([BIMESLU])(?:[-_](.+))?|([bi])-(.+)")
SUFFIXED = re.compile(r"(.+)[-_]([BIMESLU])")
OUTSIDE = ("O", "o")
TOKEN_HEADERS = ("word", "words", "token", "tokens", "form", "char", "字", "词")
Tag = tuple[str, str]
"""The mark, such as B, and the type."""


@lru_cache(maxsize=4096)
def tag_of(cell: str) -> Tag | None:
    """From B-Drug, Drug-B or O."""
    if (cell := tidy(cell)) in OUTSIDE:
        return "O", ""
    if found := PREFIXED.fullmatch(cell):
        return (found[1] or found[3]).upper(), found[2] or found[4] or ""
    return (found[2], found[1]) if (found := SUFFIXED.fullmatch(cell)) else None


@dataclass(frozen=True)
class Scheme:
    """Where a file has its tokens and tags. With `are_bare`, a tag is just a type or O.

    With a `separator`, lines are read as a spreadsheet writes them, quotation marks and all.
    """

    separator: str = ""
    width: int = 2
    tag_at: int = 1
    token_at: int = 0
    sentence_at: int | None = None
    has_header: bool = False
    are_bare: bool = False

    def parse(self, line: str) -> tuple[str, Tag] | None:
        """A line's token and tag."""
        cells = _cells(line, self.separator)
        if len(cells) == self.width and (tag := tag_of(cells[self.tag_at])):
            return cells[self.token_at].strip() or " ", tag
        cells = [cell.strip() for cell in cells]
        if len(cells) < self.width:  # A token that is itself a space leaves no cell.
            cells = [" ", *cells] if line[0].isspace() else cells
        token, typed = (
            cells[min(self.token_at, len(cells) - 1)],
            cells[min(self.tag_at, len(cells) - 1)],
        )
        if len(cells) > self.width and self.tag_at == self.width - 1:
            # The further cells are the words of a type such as Adverse Event, or of the token.
            whole = " ".join(cells[self.tag_at :])
            typed = whole if (tag_of(whole) or ("", ""))[1] else cells[-1]
        tag = tag_of(typed) or (("I", typed) if self.are_bare else None)
        return (token or " ", tag) if tag and len(cells) > 1 else None


def scheme_of(path: Path) -> Scheme | None:
    """Going by the file's first lines. None if they are not tokens with tags."""
    is_named = Path(inner_name(path)).suffix in SUFFIXES
    lines = [line for _, line in islice(numbered_lines(path), SNIFFED_LINES)]
    lines = [line for line in lines if not line.startswith(("# ", "-DOCSTART-"))]
    schemes = (_scheme(lines, separator, is_named) for separator in ("", "\t", ",", ";"))
    return next(filter(None, schemes), Scheme() if is_named else None)


def _scheme(lines: list[str], separator: str, is_named: bool) -> Scheme | None:
    rows = [[cell.strip() for cell in _cells(line, separator)] for line in lines]
    widths = Counter(len(row) for row in rows if row[-1:] == ["O"] and len(row) > 1)
    [(width, _)] = (widths or Counter(map(len, rows))).most_common(1) or [(0, 0)]
    if width < 2:
        return None
    header = [] if any(map(tag_of, rows[0])) else [cell.lower() for cell in rows[0]]
    token_at = next((at for at, cell in enumerate(header) if cell in TOKEN_HEADERS), None)
    rows = rows[token_at is not None :]
    for tag_at in reversed(range(width)):
        is_last = tag_at == width - 1
        column = [" ".join(row[tag_at : None if is_last else tag_at + 1]) for row in rows]
        tags, outside = [tag for cell in column if (tag := tag_of(cell))], column.count("O")
        is_sequence = outside and any(kind or mark == "I" for mark, kind in tags)
        are_bare = is_last and not is_sequence and len(column) > outside >= max(len(column) / 2, 3)
        if not (are_bare or ((is_sequence or is_named) and len(tags) > LEAST_TAGGED * len(column))):
            continue
        if token_at is not None:
            sentence_at = next((at for at, name in enumerate(header) if "sent" in name), None)
            return Scheme(separator, width, tag_at, token_at, sentence_at, True, are_bare)
        is_numbered = width > 2 and all(re.fullmatch(r"[\d.-]+", "".join(r[:1])) for r in rows)
        return Scheme(separator, width, tag_at, int(is_numbered or tag_at == 0), are_bare=are_bare)
    return None


def read_conll(parsed: Parsed, path: Path, concepts: Concepts) -> None:
    """Read one file's sentences. One without a mention is left out."""
    contents = parsed.reading.ledger.open(path, "CoNLL", Contents())
    for doc, lines, tokens, tags in _blocks(parsed, path, contents):
        text, marks = marked(tokens, tags)
        if not marks:
            contents.leave_out(lines, tr("in a sentence with no mention"))
        elif len(tokens) <= LONGEST_SENTENCE:
            parsed.add_sentence(text, concepts.spans(marks), doc)
        else:
            for sentence, spans in prose.sentences(text, concepts.spans(marks)):
                parsed.add_sentence(sentence, spans, doc)


def marked(tokens: Sequence[str], tags: Sequence[Tag]) -> tuple[str, list[Mark]]:
    """The tokens' text, and its mentions in IOB1, IOB2, BIOES, BILOU or BMES."""
    text, offsets = prose.joined(tokens)
    runs: list[tuple[int, int, str]] = []
    for at, (mark, kind) in enumerate(tags):
        if at and mark in "IMEL" and tags[at - 1][0] in "BIM" and tags[at - 1][1] == kind:
            runs[-1] = (runs[-1][0], offsets[at][1], kind)
        elif mark != "O":
            runs.append((*offsets[at], kind))
    return text, [Mark(a, b, kind, own) for a, b, kind in runs if (own := text[a:b].strip())]


def _blocks(
    parsed: Parsed, path: Path, contents: Contents
) -> Iterator[tuple[str, list[int], list[str], list[Tag]]]:
    """Each sentence's document, lines, tokens and tags."""
    scheme, doc, sentence = scheme_of(path) or Scheme(), path.name, ""
    numbers, tokens, tags = list[int](), list[str](), list[Tag]()
    lines: Iterable[tuple[int, str]] = numbered_lines(path, keep_blank=True)
    for number, line in islice(lines, scheme.has_header, None):
        is_blank = not line.replace(scheme.separator, "").strip()
        own = sentence
        if scheme.sentence_at is not None and not is_blank:
            own = "".join(_cells(line, scheme.separator)[scheme.sentence_at :][:1]) or own
        if tokens and (is_blank or own != sentence or line.startswith("-DOCSTART-")):
            yield doc, numbers, tokens, tags
            numbers, tokens, tags = [], [], []
        sentence, contents.rows = own, contents.rows + (not is_blank)
        if is_blank:
            continue
        if line.startswith("-DOCSTART-"):
            named = re.search(r"\((.+)\)", line)
            doc = named[1] if named else f"{path.name}:{number}"
        elif found := scheme.parse(line):
            numbers.append(number)
            tokens.append(found[0])
            tags.append(found[1])
        elif line.startswith("#"):
            contents.leave_out([number], tr("a comment"))
        else:
            cause = tr(
                "the line must be a token and then a tag such as B-Drug or O, not “{line}”.",
                line=line[:60],
            )
            parsed.reading.reject(path, number, cause)
    if tokens:
        yield doc, numbers, tokens, tags


def _cells(line: str, separator: str) -> list[str]:
    if separator:
        return next(csv.reader([line[:10_000].replace("\0", "")], delimiter=separator))
    return line.rstrip().split("\t") if "\t" in line else line.split()
