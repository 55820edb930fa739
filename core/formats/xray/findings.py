"""What a table says of findings: a list of names, a column for each, a 0/1 column, or prose."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from core.common.errors import FileError, UserError
from core.common.language import tr, tr_noop
from core.formats.reading import Doubt
from core.formats.tables import cells, lists
from core.formats.tables.columns import Column, Table, shortened
from core.formats.tables.tool_exports import VERDICT
from core.formats.xray.listing import NO_FINDING, PRESENCE_WORDS, report_of, unnamed_are_absent
from core.medst import questions, reports
from core.medst.lexicon import CHINESE, finding_name, spaced, standard_name, words
from core.medst.questions import ABSENT, FINDING, PRESENT
from core.questions import Question

FINDINGS = Column(
    "findings",
    (
        *("labels", "finding", "label", "finding labels", "class name", "class", "choices"),
        *("choice", "target", "标签"),
    ),
)
PRESENCE = Column(VERDICT, ("present", "presence", "value", "label", "target"))
WHICH = Doubt("finding", tr_noop("The finding that the labels are about"))
FLAGS = Doubt(
    "flags",
    tr_noop("Other columns of 0 and 1 are"),
    {"findings": tr_noop("findings"), "text": tr_noop("kept as text")},
)
UNKNOWN = {"", "n a", "na", "nan", "null", "unknown", "todo", "tbd", "未知", "不详", "待定"}
KNOWN = questions.TRANSLATED_FINDINGS | {
    *("covid", "covid19", "tuberculosis", "tb", "ild", "copd", "calcification", "nodule mass"),
    *("nodule or mass", "airspace opacity", "aortic enlargement", "lung tumor", "结核", "肺结核"),
}
MOST_WORDS, MOST_CHINESE = 5, 12
# What a sentence says about a finding, and no name holds.
_PROSE = re.compile(
    r"\b(?:no|not|without|is|are|was|has|there|with|or|seen|noted|small|large|mild|moderate|severe"
    r"|minimal|tiny|trace|new|stable|improv\w+|worse\w*|resolv\w+|possibl\w+|probabl\w+|likely"
    r"|suspect\w*|may|cannot|negative|absent|present|clear|normal|unchanged|rule out)\b|\d ?[cm]m"
    r"|未见|无|可见|考虑|可能|疑|待排|[少中大]量|较前|提示|清晰|正常|[?？:：]|[.。]\s*\S\D"
)


class Said(NamedTuple):
    """A row's findings, each with its presence. If it `is_complete`, any other one is absent."""

    findings: tuple[tuple[str, str], ...] = ()
    is_complete: bool = False

    @classmethod
    def of(cls, names: Iterable[str]) -> "Said":
        """From a complete list of those that are present."""
        return cls(tuple((name, PRESENT) for name in names if name not in NO_FINDING), True)


def is_finding(phrase: str) -> bool:
    """Whether this is the name of a common finding."""
    return standard_name(phrase) in KNOWN


@lru_cache(maxsize=4096)
def is_prose(cell: str) -> bool:
    """Whether a cell is a sentence, or a part of one, and no list of names."""
    return any(map(_is_sentence, lists.listed(cell, commas=True)))


def _is_sentence(piece: str) -> bool:
    name = finding_name(piece)
    if name in NO_FINDING or name in UNKNOWN or is_finding(name):
        return False
    too_long = len(words(name)) > (MOST_CHINESE if CHINESE.search(name) else MOST_WORDS)
    names_two = "/" not in piece and len({each.finding for each in reports.mentions(piece)}) > 1
    is_worded = _PROSE.search(cells.plain(piece).replace("_", " "))
    return bool(too_long or names_two or is_worded or not questions.is_name(name))


def the_finding(table: Table, cause: str, default: str | None = None) -> str:
    """The finding that the user says unnamed labels or boxes are about."""
    reading = table.reading
    typed = reading.answer(WHICH, default) or reading.ask(WHICH, table.path, cause)
    if not questions.is_name(name := finding_name(typed)) or cells.is_code(name):
        raise UserError(tr("“{column}” names no finding of 1 to 40 characters.", column=typed))
    return name


def convert_lists(table: Table, finding: str | None = None, are_names: bool = False) -> pd.Series:
    """Make each cell of `findings` a `Said`. Returns the phrase that each row's box would be of,
    which is NA where the row denies any finding.

    `finding` is what a column of 0 and 1 is about. With `are_names`, no cell is taken for prose.
    """
    written = table.rows["findings"]
    if not are_names:
        _move_prose(table)
    if "findings" not in table:
        return written
    typed = table.rows["findings"]
    single = typed.map({cell: "|".join(lists.listed(cell)) for cell in typed.unique()})
    presence = cells.words(single, PRESENCE_WORDS)
    stated = ~typed.map(finding_name).isin(UNKNOWN)
    if (
        presence[stated].notna().all()
        and not single[stated].map(finding_name).isin(NO_FINDING).all()
    ):
        name = _binary_finding(table, finding)
        table.rows["findings"] = [Said(((name, p),)) if pd.notna(p) else Said() for p in presence]
        return pd.Series(name, typed.index).mask(presence == ABSENT)
    _refuse_codes(table)
    typed = table.rows["findings"]
    has_normal = typed.map(lambda cell: _said(cell, True) == Said((), True)).any()
    said = {cell: _said(cell, are_names) for cell in typed.unique()}
    if not has_normal:  # Then an empty list is how this table says that nothing was found.
        said |= {cell: Said((), True) for cell in said if lists.written_list(cell) == []}
    table.rows["findings"] = pd.Series([said[cell] for cell in typed], typed.index, object)
    if not has_normal:
        _apply_verdicts(table)
    return typed.mask([each == Said((), True) for each in table.rows["findings"]])


def _said(cell: str, are_names: bool) -> Said:
    if not are_names and is_prose(cell):
        mentioned = {each.finding for each in reports.mentions(cell)}
        read = reports.findings_in(cell)
        return Said(tuple((name, read[name]) for name in sorted(mentioned) if name in read))
    names = {*map(finding_name, lists.listed(cell, commas=True))} - UNKNOWN
    return Said.of(sorted(filter(questions.is_name, names))) if names else Said()


def _move_prose(table: Table) -> None:
    """Sentences go to the report. A column that is mostly sentences gives no labels."""
    typed, header = table.rows["findings"], table.headers.get("findings", "")
    prose = typed.map(is_prose).astype(bool)
    if not prose.any():
        return
    is_report = prose.sum() > sum(bool(_said(cell, True).findings) for cell in typed[~prose])
    report = table.rows.get("report", pd.Series("", typed.index, dtype="str"))
    table.rows["report"] = report_of(report, typed.where((prose | is_report) & (typed != report)))
    example = shortened(typed[prose].iloc[0])
    if not is_report:
        said = tr(
            "Cells of “{column}” that are sentences: {count:,}, such as “{cell}”. They are kept as "
            "reports, and label only the common findings that they name.",
            column=header,
            count=int(prose.sum()),
            cell=example,
        )
        table.reading.assume(said)
        return
    said = tr(
        "“{column}” holds sentences, such as “{cell}”, so it is read as the report and gives no "
        "labels.",
        column=header,
        cell=example,
    )
    table.reading.assume(said)
    table.read_as("findings", "report")
    del table.rows["findings"]
    if other := next(filter(FINDINGS.is_called, table.extras), None):
        table.take(other, "findings")
        _move_prose(table)


def _binary_finding(table: Table, finding: str | None) -> str:
    header = table.headers.get("findings", "")
    cause = tr("“{column}” says yes or no, and not of which finding.", column=header)
    name = the_finding(table, cause, finding or (header if is_finding(header) else None))
    table.read_as("findings", FINDING.of(name))
    said = tr("“{column}” says whether an image shows {finding}.", column=header, finding=name)
    table.reading.assume(said, WHICH)
    return name


def _refuse_codes(table: Table) -> None:
    typed = table.rows["findings"]
    coded = [c for c in typed.unique() if any(map(cells.is_code, lists.listed(c, commas=True)))]
    is_coded = typed.isin(coded)
    cause = tr("“{}” is a number or a code, and no finding's name.")
    if is_coded.any() and is_coded[typed != ""].all():
        advice = tr(
            "Name the column that has the names, with --column findings=HEADER, or import "
            "without labels: --column findings=."
        )
        table.misfit("findings", is_coded, cause, advice)
    table.reject(is_coded, cause, "findings")


def _apply_verdicts(table: Table) -> None:
    """In a table with a row for each image and finding, another column says yes or no."""
    for column in filter(PRESENCE.is_called, list(table.extras)):
        presence = cells.words(table.rows[column], PRESENCE_WORDS)
        if presence[table.rows[column] != ""].notna().all() and presence.notna().any():
            table.rows["findings"] = [
                Said(tuple((name, value) for name, _ in said.findings if pd.notna(value)))
                for said, value in zip(table.rows["findings"], presence, strict=True)
            ]
            table.take(column, VERDICT)
            del table.rows[VERDICT]
            return


def convert_columns(table: Table, is_export: bool) -> dict[str, str]:
    """Make each column for one finding present, absent, uncertain or None. Returns their findings."""
    found = {c: finding_name(Question(c).subject) for c in table.extras if c.lower() in FINDING}
    flags = [] if is_export else [c for c in table.extras if c not in found and _is_flag(table, c)]
    found |= {column: finding_name(column) for column in flags if is_finding(column)}
    others = [c for c in flags if c not in found and finding_name(c) not in NO_FINDING]
    if others and table.reading.answer(FLAGS, "text") == "findings":
        found |= {column: finding_name(column) for column in others}
    elif others:
        said = tr("Columns of 0 and 1 that give no labels: {columns}.", columns=", ".join(others))
        table.reading.assume(said, FLAGS)
    for column, name in found.items():
        if not questions.is_name(name):
            cause = tr("“{column}” names no finding of 1 to 40 characters.", column=column)
            raise FileError(table.path, None, cause)
        is_unknown = table.rows[column].map(finding_name).isin(UNKNOWN)
        table.rows[column] = table.rows[column].mask(is_unknown, "")
        table.choice(column, PRESENCE_WORDS)
        table.read_as(column, FINDING.of(name))
    if not is_export and any(table.rows[column].isna().any() for column in found):
        table.reading.assume(tr("A blank in a finding's own column is unknown, and not absent."))
    return found


def _is_flag(table: Table, column: str) -> bool:
    """A finding's own column may have a few other cells, which then are bad rows."""
    typed = pd.Series(table.rows[column].unique()[:20], dtype="str")
    fits = cells.words(typed[~typed.map(finding_name).isin(UNKNOWN)], PRESENCE_WORDS).notna()
    return bool(len(fits) and (fits.mean() >= 0.5 if is_finding(column) else fits.all()))


def answers(table: Table, given: pd.DataFrame) -> Iterator[tuple[str, str, str, str]]:
    """Each item, question, presence and annotator, from rows of `id`, `annotator` and `findings`."""
    merged: dict[tuple[str, str], tuple[dict[str, str], bool]] = {}
    for item, person, said in given[["id", "annotator", "findings"]].itertuples(index=False):
        own, is_complete = merged.get((item, person), ({}, False))
        own |= {name: value for name, value in said.findings if own.get(name) != PRESENT}
        merged[item, person] = own, is_complete or said.is_complete
    names = sorted({name for own, _ in merged.values() for name in own})
    # A row with "left effusion" does not deny "effusion", nor the other way round.
    akin = {name: {other for other in names if _are_akin(name, other)} for name in names}
    is_assumed = False
    for (item, person), (own, is_complete) in merged.items():
        for name in names:
            if name in own:
                yield item, FINDING.of(name), own[name], person
            elif is_complete and akin[name].isdisjoint(own):
                is_assumed = True
                yield item, FINDING.of(name), ABSENT, person
    if is_assumed:
        table.reading.assume(unnamed_are_absent(names))


def _are_akin(one: str, other: str) -> bool:
    shorter, longer = sorted((f" {spaced(one)} ", f" {spaced(other)} "), key=len)
    return shorter in longer or standard_name(one) == standard_name(other)


def contradictions(rows: pd.DataFrame) -> pd.Series:
    """The rows that call an image normal, or abnormal, against an earlier row of one annotator."""
    said = rows["findings"]
    has_any = said.map(lambda each: any(value == PRESENT for _, value in each.findings))
    is_stated = said.map(lambda each: each != Said()).astype(bool)
    about = said.map(lambda each: "" if each.is_complete else str([n for n, _ in each.findings]))
    places = [rows["id"][is_stated], rows["annotator"][is_stated], about[is_stated]]
    return has_any[is_stated] != has_any[is_stated].groupby(places).transform("first")
