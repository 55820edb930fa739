"""The plain manifest, which an export is too, and the layouts that only name its columns otherwise."""

from collections import defaultdict
from dataclasses import dataclass, replace

import pandas as pd

from core.common.language import tr, tr_noop
from core.formats.annotators import ANNOTATOR
from core.formats.reading import NothingLeft
from core.formats.tables import lists
from core.formats.tables.reader import ID, SPLIT, Column, Table, TableFile
from core.formats.xray import boxes, companions, findings
from core.formats.xray.findings import FINDINGS, Said
from core.formats.xray.listing import IMAGE, ListedBox, Listing
from core.formats.xray.views import view_in
from core.medst.lexicon import finding_name
from core.medst.questions import FINDING, FRONTAL, LATERAL, VIEWS, is_name

PATIENT = Column(
    "patient",
    (
        *("patient id", "subject", "subject id", "患者", "患者编号", "患者id", "病人", "病人编号"),
        *("pid", "mrn"),
    ),
    may_be_empty=True,
)
VISIT = Column("visit", ("visit id", "study", "study id", "检查号"))
DATE = Column("date", ("study date", "visit date", "exam date", "datetime", "日期", "检查日期"))
VIEW = Column("view", ("view position", "projection", "体位"))
_SHARED = [
    PATIENT,
    VISIT,
    DATE,
    Column("day", ("days", "offset", "天数")),
    Column("order", ("sequence", "visit number", "follow up", "顺序")),
    Column("report", ("report text", "text", "notes", "impression", "报告", "诊断意见")),
    FINDINGS,
    SPLIT,
]
COLUMNS = [IMAGE, *_SHARED, ID, VIEW, *map(Column, ["projection", "file", *companions.COLUMNS])]
UNKNOWN_VIEWS = ("?", "-", "unknown", "unk", "n/a", "na", "nan", "未知")


@dataclass(frozen=True)
class Manifest:
    """A layout with a row for each image, or for each of its boxes, findings or annotators.

    own: columns that take the place of the plain manifest's of the same name.
    signs: the headers that tell this layout.
    finding: what its column of 0 and 1 is about.
    is_unplaced: it has no patients, so that nobody is asked for them.
    not_findings: in its lists of names, those that are none. Such lists are never prose.
    """

    own: tuple[Column, ...] = ()
    signs: tuple[str, ...] = ()
    finding: str | None = None
    is_unplaced: bool = False
    not_findings: tuple[str, ...] = ()

    @property
    def columns(self) -> list[Column]:
        """Those that are read, boxes apart."""
        return list({column.name: column for column in (*COLUMNS, *self.own)}.values())

    @property
    def signature(self) -> list[Column]:
        """What a file must have to be in this layout."""
        return [Column(sign, required=True) for sign in self.signs] or [IMAGE]

    def read(self, file: TableFile) -> Listing:
        """The file's images with all that it says of them."""
        is_export = "order_from" in file.header
        shape = None if is_export else boxes.shape_in(file)
        columns = [*self.columns, ANNOTATOR, *boxes.SHAPES.get(shape or "", ()), *boxes.FRAME]
        if is_export:  # Its other columns are the items' own, whatever they are called.
            columns = [Column(column.name, required=column.required) for column in COLUMNS]
            columns += boxes.FRAME
        if file.tool and not self.signs:
            file.reading.layout = file.tool
        table = file.read(columns)
        if (
            shape
            and "id" in table
            and table.rows["id"].is_unique
            and not table.rows["image"].is_unique
        ):
            table.drop(["id"], tr("it numbers the boxes, and not the images"))
        rows = table.rows
        rows["id"] = rows.get("id", rows["image"]).where(lambda own: own != "", rows["image"])
        layout = replace(self, is_unplaced=self.is_unplaced or bool(file.tool))
        return _listing(table, layout, shape, is_export)


PLAIN = Manifest()
WITH_PATIENTS = [IMAGE, replace(PATIENT, required=True)]
RSNA = Manifest(
    (replace(IMAGE, headers=(*IMAGE.headers, "patientId")),),
    ("patientId", "x", "y", "Target"),
    finding="pneumonia",
    is_unplaced=True,
)
VINDR = Manifest(signs=("image_id", "rad_id"), is_unplaced=True)
PADCHEST = Manifest(
    (replace(DATE, headers=("StudyDate_DICOM",)), replace(VIEW, headers=("Projection",))),
    ("ImageID", "StudyDate_DICOM"),
    not_findings=("unchanged", "exclude", "suboptimal study"),
)
BY_VISIT = [
    Column(FRONTAL, required=True, may_be_empty=True),
    Column(LATERAL),
    replace(PATIENT, required=True),
    *_SHARED[1:],
]


def by_visit(file: TableFile) -> Listing:
    """A row a visit, with its two images side by side."""
    table = file.read([*BY_VISIT, ANNOTATOR])
    named = [view for view in VIEWS if view in table]
    table.reject(
        (table.rows[named] == "").all(axis=1), tr("there is neither a frontal nor a lateral.")
    )
    if "visit" not in table:
        table.rows["visit"] = table.rows[named].replace("", None).bfill(axis=1).iloc[:, 0]
    parts = []
    for view in named:
        rows = table.rows[table.rows[view] != ""]
        rows = rows.drop_duplicates([view, *[ANNOTATOR.name] * (ANNOTATOR.name in rows)])
        parts.append(rows.assign(id=rows[view], image=rows[view], view=view).drop(columns=named))
    rows = pd.concat(parts).sort_index(kind="stable")
    table.lines, table.rows = pd.Series(table.lines_of(rows.index)), rows.reset_index(drop=True)
    return _listing(table, PLAIN, None, False)


def _listing(table: Table, layout: Manifest, shape: str | None, is_export: bool) -> Listing:
    if table.rows.empty:
        raise NothingLeft
    table.is_essential = True
    table.leave_out(table.rows.duplicated(), tr("the same as an earlier row"))
    _convert(table, layout, is_export)
    drawn = _convert_labels(table, layout, shape, is_export)
    own_columns = findings.convert_columns(table, is_export)
    said = [column for column in ("findings", *own_columns) if column in table]
    has_annotators = ANNOTATOR.name in table
    table.rows = table.rows.assign(annotator=table.rows.get("annotator", ""))
    if "findings" in table and not table.rows["id"].is_unique:
        cause = tr("an earlier row says otherwise of “{}”, and no column names an annotator.")
        table.reject(findings.contradictions(table.rows), cause, "image")
    if not (has_annotators or len(drawn) or "findings" in table):
        table.unique("id")
    given = table.gather("id", ["annotator", *said])
    lines = defaultdict(list)
    for item, line in zip(given["id"], table.lines_of(given.index), strict=True):
        lines[item].append(line)
    listing = Listing(
        table.path,
        table.rows,
        has_own_ids=not is_export,
        is_unplaced=layout.is_unplaced,
        lines=lines,
    )
    if "findings" in given:
        listing.answers += findings.answers(table, given)
    for column, name in own_columns.items():
        stated = given[["id", column, "annotator"]].dropna().to_numpy().tolist()
        listing.answers += [(item, FINDING.of(name), value, who) for item, value, who in stated]
    owners = given.loc[drawn.index.intersection(given.index), ["id", "annotator"]]
    for at, item, person in owners.itertuples():
        listing.boxes += [ListedBox(item, p, list(b), frame, person) for p, b, frame in drawn[at]]
    companions.read_cells(table, listing)
    listing.rows = table.rows
    if has_annotators and len(given) == given["id"].nunique():
        listing.rows = table.rows.assign(annotator=given["annotator"])
    if not (said or listing.boxes or listing.labels or "report" in table):
        table.reading.notes.append(tr(NO_LABELS, file=table.path.name))
    return companions.with_side_tables(listing, table.reading)


NO_LABELS = tr_noop(
    "No labels were read from {file}. They go in a column “findings”, or in a column for each, "
    "such as “finding:edema”."
)


def _convert(table: Table, layout: Manifest, is_export: bool) -> None:
    """Who, when and which view."""
    for column in ("patient", "visit", "image"):
        if column in table and not is_export:
            table.identifiers(column)
    for column, convert in {
        "date": table.dates,
        "day": table.numbers,
        "order": table.numbers,
    }.items():
        if column in table:
            convert(column)
    if "report" in table and not is_export:  # Some programs write a report as a list of sentences.
        reports = table.rows["report"]
        listed = reports[reports.str.startswith("[") & reports.str.match(lists.NESTED)]
        joined = [" ".join(lists.written_list(cell) or [cell]) for cell in listed]
        table.rows.loc[listed.index, "report"] = joined
    if "split" in table:
        table.splits()
    if "view" in table:
        typed = table.rows["view"].str.normalize("NFKC")
        views = typed.map(view_in)
        sides = views.map(lambda view: view.side).where(lambda side: side.isin(VIEWS))
        if "projection" not in table:
            named = views.map(lambda view: view.projection if view.side == FRONTAL else "")
            table.rows["projection"] = typed.where(typed.str.upper().str.match(r"(PA|AP)\b"), named)
        is_other = sides.isna() & (typed != "") & ~typed.str.lower().isin(UNKNOWN_VIEWS)
        if layout.not_findings:  # In a published set, a view of the ribs is no mistake.
            table.leave_out(is_other, tr("neither a frontal nor a lateral view"))
        cause = tr(
            "the {column} “{{}}” is not one of: {choices}.", column="view", choices=", ".join(VIEWS)
        )
        table.reject(is_other, cause, "view")
        table.rows["view"] = sides.reindex(table.rows.index)


def _convert_labels(
    table: Table, layout: Manifest, shape: str | None, is_export: bool
) -> pd.Series:
    """Make `findings` a column of `Said`, and return the `Drawn` of each row that has any."""
    drawn = None if is_export else boxes.take_drawings(table)
    if "findings" not in table and not is_export:
        # Label Studio's column has whatever name its user gave the question.
        chosen = (c for c in table.extras if table.rows[c].str.startswith('{"choices"').any())
        if column := next(chosen, None):
            table.take(column, "findings")
    if layout.not_findings and "findings" in table:
        _drop_other_names(table, layout)
    has_names = "findings" in table
    phrases = pd.Series("", table.rows.index)
    if has_names:
        phrases = findings.convert_lists(table, layout.finding, bool(layout.not_findings))
    if shape is None:
        table.drop([column.name for column in boxes.FRAME], tr("each image is measured itself"))
    if drawn is not None:
        before = table.rows.get("findings", pd.Series([Said()] * len(table.rows), table.rows.index))
        table.rows["findings"] = [_with_drawn(said, drawn[at]) for at, said in before.items()]
        return drawn
    if shape is None:
        return pd.Series(dtype=object)
    # Some tables give a normal image a box of nothing.
    table.rows.loc[phrases[table.rows.index].isna(), [c.name for c in boxes.SHAPES[shape]]] = ""
    found = boxes.take_boxes(table, shape)
    if len(found) and not has_names:
        phrases[:] = findings.the_finding(table, tr("no column says what its boxes are of."))
    table.reject(phrases[found.index] == "", tr("the box has no finding."))
    return pd.Series([[(phrases[at], *box)] for at, box in found.items()], found.index, object)


def _with_drawn(said: Said, drawn: list[boxes.Drawn]) -> Said:
    named = Said.of(filter(is_name, (finding_name(phrase) for phrase, *_ in drawn)))
    return Said(said.findings + named.findings, said.is_complete or bool(drawn))


def _drop_other_names(table: Table, layout: Manifest) -> None:
    named = table.rows["findings"].map(lists.listed)
    others = {
        name
        for name in set().union(*named)
        if name in layout.not_findings or not is_name(finding_name(name))
    }
    if others:
        said = tr(
            "Labels that are no findings, or too long for a finding's name: {names}.",
            names=", ".join(sorted(others)),
        )
        table.reading.assume(said)
    table.rows["findings"] = ["|".join(n for n in own if n not in others) for own in named]
