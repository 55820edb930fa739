"""A folder of images with no table: DICOM by its headers, and pictures by their folders' names."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from core.common.files import file_digest
from core.common.language import tr, tr_noop
from core.formats.archives import files_in
from core.formats.reading import Doubt, NeedsChoice, Reading
from core.formats.tables import cells
from core.formats.tables.columns import Table
from core.formats.xray import dicom, findings
from core.formats.xray.listing import NO_FINDING, Listing
from core.formats.xray.pixels import PICTURE_SUFFIXES
from core.formats.xray.views import view_in
from core.medst import reports
from core.medst.lexicon import finding_name
from core.medst.questions import VIEWS

FOLDERS = Doubt(
    "folders",
    tr_noop("The folders are named for"),
    {
        "patients": tr_noop("patients"),
        "findings": tr_noop("findings"),
        "nothing": tr_noop("neither"),
    },
)
PICTURES = Doubt(
    "pictures",
    tr_noop("Pictures beside the DICOM files are"),
    {"previews": tr_noop("previews and a viewer's files"), "radiographs": tr_noop("radiographs")},
)
VIEW_FOLDERS = {"frontal": ["pa", "ap", "正位"], "lateral": ["侧位"]}
DISC_FILES = re.compile(r"dicomdir|autorun\.inf|ihe_pdi|.*\.(html?|exe|dll)|.*viewer.*")
NOT_RADIOGRAPHS = re.compile(
    r"(\w*[ _-])?(masks?|segmentations?|thumbs|thumbnails?|previews?|icons)"
)
CONTAINERS = re.compile(
    r"(images?|imgs?|pictures|pngs?|jpe?gs?|dicom|dcm|data(set)?|files|x-?rays?|cxr|scans|films"
    r"|raw|all|图像|图片|影像|胸片)([ _-]\d+)?"
)


def is_disc(folder: Path) -> bool:
    """Whether this looks like a patient's CD, with its index or its viewer."""
    return any(DISC_FILES.fullmatch(path.name.lower()) for path in folder.iterdir())


def loose_images(
    path: Path, reading: Reading, header_of: Callable[[Path], dicom.Placing | None]
) -> Listing:
    """`header_of` gives None for a DICOM file that it has listed as left out."""
    folder = path if path.is_dir() else path.parent
    files = files_in(path) if path.is_dir() else [path]
    pictures = [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
    others = [file for file in files if file.suffix.lower() not in PICTURE_SUFFIXES]
    found: dict[str, Path] = {}
    for done, file in enumerate(others):
        reading.progress(tr_noop("Reading headers"), done, len(others))
        if file.name.upper() == "DICOMDIR":
            reading.leave_out(file, tr("an index, which the images' own headers make needless"))
        elif dicom.is_dicom(file) and (header := header_of(file)):
            twin, key = found.get(header.uid), header.uid
            if twin and file_digest(twin) == file_digest(file):
                reading.leave_out(file, tr("a copy of another file"))
                continue
            found[f"{key}-{file_digest(file)[:12]}".lstrip("-") if twin or not key else key] = file
    reading.layout = tr_noop("DICOM files") if found else tr_noop("Image files")
    ids = {file: key for key, file in found.items()}
    kept = set(_radiographs(pictures, list(ids), folder, files, reading))
    rows = [
        {"id": ids.get(file, name := file.relative_to(folder).as_posix()), "image": name}
        for file in files
        if file in ids or file in kept
    ]
    listing = Listing(
        path,
        pd.DataFrame(rows, columns=["id", "image"], dtype="str"),
        has_own_ids=True,
        is_unplaced=True,
        lines={},
    )
    if rows:
        _read_names(listing, reading)
    return listing


def _radiographs(
    pictures: list[Path], dicoms: list[Path], folder: Path, files: list[Path], reading: Reading
) -> list[Path]:
    """The pictures that are no masks, previews or parts of a viewer."""

    def names(file: Path) -> list[str]:
        return [part.lower() for part in file.relative_to(folder).parts]

    if dicoms and pictures:
        stems = {file.stem.lower() for file in dicoms}
        is_cd = any(DISC_FILES.fullmatch(name) for file in files for name in names(file))
        is_cd = is_cd or any(file.stem.lower() in stems for file in pictures)
        choice = reading.answer(PICTURES, "previews" if is_cd else "radiographs") or ""
        said = tr(
            "The pictures beside the DICOM files are taken to be {choice}.",
            choice=tr(PICTURES.answers[choice]),
        )
        reading.assume(said, PICTURES)
        if choice == "previews":
            for file in pictures:
                reading.leave_out(file, tr("a preview, or part of a viewer"))
            return []
    unwanted = {f for f in pictures if any(map(NOT_RADIOGRAPHS.fullmatch, names(f)[:-1]))}
    for file in unwanted:
        reading.leave_out(file, tr("in a folder of masks or previews"))
    return [file for file in pictures if file not in unwanted]


def _read_names(listing: Listing, reading: Reading) -> None:
    """A folder's name is a split, a view, a finding, a patient, or a word such as “images”."""
    rows = listing.rows
    paths = [Path(name) for name in rows["image"]]
    is_picture = pd.Series([path.suffix.lower() in PICTURE_SUFFIXES for path in paths])
    folders = {name for path in paths for name in path.parts[:-1]}
    splits, sides = _meanings(folders, cells.SPLIT_WORDS), _meanings(folders, VIEW_FOLDERS)
    generic = {*splits, *sides, *(name for name in folders if CONTAINERS.fullmatch(name.lower()))}
    telling = ([name for name in path.parts[:-1] if name not in generic] for path in paths)
    levels = pd.DataFrame(dict(enumerate(zip_longest(*telling))), rows.index)

    def first_of(known: dict[str, str]) -> pd.Series:
        named = ((known[name] for name in path.parts[:-1] if name in known) for path in paths)
        return pd.Series([next(each, None) for each in named], dtype=object)

    named = pd.Series([view_in(path.stem).side if len(path.stem) > 1 else None for path in paths])
    rows["view"] = named.where(named.isin(VIEWS) & is_picture, first_of(sides))
    if splits:
        rows["split"] = first_of(splits)
        reading.assume(tr("These folders give the split: {folders}.", folders=", ".join(splits)))

    def is_of_findings(names: pd.Series) -> bool:
        """No patient is in every split, and a class is."""
        in_all = len(splits) > 1 and rows["split"].groupby(names).nunique().min() > 1
        return (in_all and names.nunique() > 1) or _names_findings(names.dropna().unique())

    of_findings = next((at for at in levels if is_of_findings(levels[at])), None)
    matters = of_findings is not None or is_picture.any() or FOLDERS.key in reading.assumptions
    if levels.empty or not matters:
        return
    choice = reading.answer(FOLDERS, "patients" if of_findings is None else "findings")
    if choice == "findings":
        _label(listing, levels.pop(of_findings or 0), reading)
    if choice == "findings" or splits:  # One folder around all of that names the data set.
        levels = levels.loc[:, levels.nunique(dropna=False) > 1]
    if choice != "nothing" and not levels.empty and is_picture.any():
        rows["patient"] = levels.iloc[:, 0].where(is_picture).astype("str").fillna("")
        if example := rows["patient"].max():
            said = tr(
                "A picture's folder, such as “{id}”, is taken to name its patient.", id=example
            )
            reading.assume(said, FOLDERS)


def _meanings(folders: set[str], words: Mapping[str, Iterable[str]]) -> dict[str, str]:
    names = pd.Series(sorted(folders), dtype="str")
    found = cells.words(names.str.replace(r"[ _-]?(set|images)$", "", regex=True), words)
    return dict(zip(names[found.notna()], found.dropna(), strict=True))


def _names_findings(names: list[str]) -> bool:
    is_known = [
        findings.is_finding(name)
        or finding_name(name) in ("positive", "abnormal", "阳性", "异常")
        or bool(reports.mentions(name) and not re.search(r"\d", name))
        for name in names
    ]
    return 2 * sum(is_known) >= max(len(names), 1) or any(
        finding_name(n) in NO_FINDING for n in names
    )


def _label(listing: Listing, names: pd.Series, reading: Reading) -> None:
    rows = pd.DataFrame({"id": listing.rows["id"], "findings": names.astype("str").fillna("")})
    shown = ", ".join(sorted(names.dropna().unique())[:10])
    if {*filter(cells.is_code, names.dropna().unique())} - {"0", "1"}:
        cause = tr("the folders {folders} are numbers, and no findings' names.", folders=shown)
        advice = tr("Rename them, or import without labels: --assume folders=nothing.")
        raise NeedsChoice(listing.path, None, cause, advice)
    table = Table(listing.path, rows.assign(annotator=""), [], reading, {"findings": shown})
    findings.convert_lists(table, are_names=True)
    reading.assume(tr("These folders give the findings: {folders}.", folders=shown), FOLDERS)
    listing.answers += findings.answers(table, table.rows)
