"""Whose each image is and when it was taken, from its table's row and its DICOM header."""

import re

import pandas as pd

from core.common.language import tr, tr_noop
from core.formats.reading import Doubt, Reading
from core.formats.tables import cells
from core.formats.tables.columns import SEVERAL_ZONES, Column
from core.formats.xray.dicom import Placing
from core.formats.xray.listing import Listing, stems

WHOSE = Doubt(
    "patients",
    tr_noop("Where no id says whose an image is"),
    {
        "images": tr_noop("each image or study is a patient of its own"),
        "folders": tr_noop("the image's folder names the patient"),
        "one": tr_noop("they are all one patient's"),
    },
)
SHARED = Doubt(
    "ids",
    tr_noop("An id with several sexes or birth dates is"),
    {"apart": tr_noop("several people"), "same": tr_noop("one person")},
)
SPELLING = Doubt(
    "spelling",
    tr_noop("Ids that differ only in zeros or letter case are"),
    {"apart": tr_noop("several people"), "same": tr_noop("one person")},
)
NO_ID = re.compile(
    r"(?:anon\w*|unknown|unk|none|null|nan|n/?a|no ?id|de-?identified|removed|x{3,}|[-?*_.]+"
    r"|匿名|未知|不详|无)(?<!\d)"
)
SEX = Column("sex", ("gender", "patient sex", "patient gender", "性别"))
BIRTH = Column("birth", ("birth date", "date of birth", "dob", "patient birth date", "出生日期"))
SEXES = {"m": ["male", "男"], "f": ["female", "女"]}
SEVERAL_ISSUERS = tr_noop(
    "Ids that several issuers have given are different people: {count:,}, such as “{id}”."
)
BY_HEADERS = tr_noop("the study date and time in the DICOM headers")


def placed(
    listing: Listing, rows: pd.DataFrame, headers: dict[int, Placing], reading: Reading
) -> pd.DataFrame:
    """The rows, completed from the `headers` of those that are DICOM, each with its patient.

    What the table says holds. A patient that stays empty makes its row a bad one.
    """
    told = pd.DataFrame(headers.values(), list(headers), Placing._fields).reindex(rows.index)
    names_patients = "patient" in rows
    rows = rows.assign(patient=rows.get("patient", ""))
    if headers:
        rows = _with_headers(rows, told, reading)
    if not listing.has_own_ids:
        return rows
    is_nameless = rows["patient"].map(lambda id: bool(NO_ID.fullmatch(cells.plain(id))))
    is_nameless = is_nameless.astype(bool)
    if not names_patients or listing.path.is_dir():
        is_nameless |= rows["patient"] == ""
    if is_nameless.any():
        rows.loc[is_nameless, "patient"] = _stand_ins(listing, rows[is_nameless], told, reading)
    rows["patient"] = _by_issuer(rows["patient"], told["issuer"].fillna(""), reading)
    rows["patient"] = _one_spelling(rows["patient"], reading)
    return rows.assign(patient=_without_namesakes(listing, rows, told, reading))


def _with_headers(rows: pd.DataFrame, told: pd.DataFrame, reading: Reading) -> pd.DataFrame:
    def is_blank(column: str) -> pd.Series:
        return rows[column].isna() | (rows[column] == "") if column in rows else nowhere | True

    def fill(column: str, values: pd.Series, where: pd.Series | bool = True) -> None:
        values = values.where(values != "")
        if (blank := is_blank(column) & values.notna() & where).any():
            rows[column] = values.where(blank, rows.get(column))

    nowhere = pd.Series(False, rows.index)
    moments, zone = cells.in_one_zone(pd.to_datetime(told["date"]), told["zone"].astype(float))
    if zone:
        reading.assume(tr(SEVERAL_ZONES, zone=zone))
    # One patient's times must be on one clock, and the table's outranks the headers'.
    is_counted = (~is_blank("day") | ~is_blank("order")).groupby(rows["patient"]).transform("any")
    is_untimed = is_blank("date") & ~is_counted
    fill("visit", told["study"], is_untimed)
    fill("order_from", pd.Series(BY_HEADERS, rows.index), is_untimed & moments.notna())
    fill("date", moments, is_untimed)
    fill("projection", told["projection"], is_blank("view") | (rows.get("view") == told["view"]))
    for column in ("patient", "view", "issuer", "burned_in"):
        fill(column, told[column])
    if not any(map(SEX.is_called, rows.columns)):
        rows["sex"] = told["sex"]
    if count := int((told["burned_in"] == "yes").sum()):
        said = tr(
            "Images that say that they have text burnt in, which may name the patient: {count:,}. "
            "They are marked in the column burned_in, and masked in stories.",
            count=count,
        )
        reading.notes.append(said)
    return rows


def _stand_ins(
    listing: Listing, rows: pd.DataFrame, told: pd.DataFrame, reading: Reading
) -> pd.Series:
    """Ids for images that have none, or one such as ANONYMOUS that many people may share."""
    studies = told["study"][rows.index].fillna("").astype("str")
    if listing.is_unplaced or (studies != "").all() or (rows["patient"] != "").all():
        whose = reading.answer(WHOSE, "images")
    else:
        options = tr("Name its column with --column patient=HEADER, if it has one.")
        cause = tr("no column was found for “{key}”.", key="patient")
        whose = reading.ask(WHOSE, listing.path, f"{cause} {options}")
    paths = rows["image"].str.replace("\\", "/")
    if whose == "one":
        found = rows["patient"].replace("", listing.folder.name)
    elif whose == "folders":
        found = paths.str.extract(r"([^/]+)/[^/]*$", expand=False).fillna(listing.folder.name)
    else:
        own = stems(paths)
        own = own.mask(paths.groupby(own).transform("nunique") > 1, paths)
        if "visit" in rows and not listing.is_unplaced:
            own = ("study " + rows["visit"].replace("", None)).fillna(own)
        found = own.mask(studies != "", "study " + studies)
    said = tr(
        "Images with no patient id of their own: {count:,}. For them, {choice}, such as “{id}”.",
        count=len(rows),
        choice=tr(WHOSE.answers[whose or "images"]),
        id=found.iloc[0],
    )
    reading.assume(said, WHOSE)
    return found


def _by_issuer(patients: pd.Series, issuers: pd.Series, reading: Reading) -> pd.Series:
    """An id holds only within the hospital that gave it."""
    is_shared = issuers.replace("", None).groupby(patients).transform("nunique") > 1
    if not is_shared.any():
        return patients
    found = patients.mask(
        is_shared & (issuers != ""), patients + " (" + issuers.astype("str") + ")"
    )
    reading.assume(
        tr(SEVERAL_ISSUERS, count=patients[is_shared].nunique(), id=found[is_shared].iloc[0])
    )
    return found


def _one_spelling(patients: pd.Series, reading: Reading) -> pd.Series:
    """A spreadsheet drops the zeros of 007, and a program writes 7 as 7.0."""
    bare = patients.str.normalize("NFKC").str.lower().str.replace(r"^0+\B|\.0$", "", regex=True)
    is_respelt = patients.groupby(bare).transform("nunique") > 1
    if not is_respelt.any():
        return patients
    choice = reading.answer(SPELLING, "apart") or "apart"
    one, other, *_ = sorted({*patients[bare == bare[is_respelt].iloc[0]]})
    said = tr(
        "Ids such as “{one}” and “{other}” are taken to be {choice}.",
        one=one,
        other=other,
        choice=tr(SPELLING.answers[choice]),
    )
    reading.assume(said, SPELLING)
    return patients.groupby(bare).transform("min") if choice == "same" else patients


def _without_namesakes(
    listing: Listing, rows: pd.DataFrame, told: pd.DataFrame, reading: Reading
) -> pd.Series:
    def stated(column: Column) -> pd.Series:
        header = told[column.name].astype("str").replace("", None)
        own = next(filter(column.is_called, rows.columns), None)
        return header if own is None else rows[own].astype("str").replace("", None).fillna(header)

    patients = rows["patient"]
    births = stated(BIRTH).fillna("")
    facts = pd.DataFrame(
        {
            "sex": cells.words(stated(SEX).fillna(""), SEXES),
            "birth": cells.dates(births, reading.date_order).astype("str").fillna(births),
        }
    ).replace("", None)
    is_shared = (facts.groupby(patients).transform("nunique") > 1).any(axis=1) & (patients != "")
    if not is_shared.any():
        return patients
    cause = tr(
        "sex or birth date differ among the images of “{patient}”. Such ids: {count:,}.",
        patient=patients[is_shared].min(),
        count=patients[is_shared].nunique(),
    )
    choice = reading.ask(SHARED, listing.path, cause)
    said = tr(
        "Ids such as “{patient}”, under which sex or birth date differ, are {choice}.",
        patient=patients[is_shared].min(),
        choice=tr(SHARED.answers[choice]),
    )
    reading.assume(said)
    if choice == "same":
        return patients
    people = facts[is_shared].groupby(["sex", "birth"], dropna=False).ngroup()
    turns = people.groupby(patients).rank(method="dense").astype(int)
    return (patients + "~" + turns[turns > 1].astype("str")).fillna(patients)
