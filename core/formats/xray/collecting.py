"""From a listing to what is imported: the images found and checked, and their labels."""

import os
import re
import uuid
import warnings
import weakref
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from core.common.errors import FileError
from core.common.files import file_digest
from core.common.language import tr, tr_noop
from core.common.scratch import scratch_folder
from core.formats.archives import inside
from core.formats.imported import LABEL_COLUMNS, Imported
from core.formats.reading import Reading
from core.formats.xray import dicom
from core.formats.xray.listing import Listing, note_count
from core.formats.xray.pixels import PICTURE_SUFFIXES, clean_copy, screen_copy_name
from core.medst import questions
from core.medst.lexicon import SYNONYMS, finding_name

COLUMNS = ["id", "patient", "visit", "view", "projection", "date", "day", "order", "order_from"]
COLUMNS += ["report", "file", "image", "width", "height"]
SUFFIXES = (*PICTURE_SUFFIXES, *dicom.SUFFIXES)
IMAGES_AT_ONCE = 256
_STORED = re.compile(r"[0-9a-f]{64}\.(png|jpg)")
PLAIN_ORDER = {
    "date": tr_noop("the dates"),
    "day": tr_noop("the day column"),
    "order": tr_noop("the order column"),
}


class Finder:
    """Finds a listed image under a folder, though it be one folder down or in another format."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for folder in dict.fromkeys(self._folders):
            for parent, _, names in os.walk(folder):
                for name in sorted(names):
                    found[_stem(name)].append(Path(parent, name))
        return found

    def leaves(self, name: str) -> bool:
        """Whether this path leads out of the data set's folder."""
        try:
            return inside(self._folders[0], name) is None
        except (OSError, ValueError):  # No file can have such a name, so it will not be found.
            return False

    def find(self, name: str) -> Path | None:
        """The image file that a table means by this name, or None."""
        typed = Path(name.replace("\\", "/"))
        if os.path.isfile(exact := self._folders[0] / typed):  # noqa: PTH113 (it never raises)
            return exact
        parents = [part.lower() for part in typed.parts[:-1]]
        found = [
            path
            for path in self._by_stem.get(_stem(typed.name), [])
            if [part.lower() for part in path.parts[len(path.parts) - 1 - len(parents) : -1]]
            == parents
            and (path.suffix.lower() in SUFFIXES or dicom.is_dicom(path))
            and any(inside(folder, str(path.absolute())) for folder in self._folders)
        ]
        found = [path for path in found if path.name == typed.name] or found
        if len({path.parent for path in found}) > 1 and len(set(map(file_digest, found))) > 1:
            raise FileError(typed, None, tr("is in several folders. Give its path in the table."))
        return found[0] if found else None


def _stem(name: str) -> str:
    stem, dot, suffix = name.lower().rpartition(".")
    return stem if dot + suffix in SUFFIXES else name.lower()


class Collector:
    """Gathers listings into one import. `unreadable` lists the images that were left out."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.unreadable: list[FileError] = []
        self._items: list[pd.DataFrame] = []
        self._listings: list[Listing] = []
        self._files: dict[str, Path] = {}
        self._scratch = (held := ExitStack()).enter_context(scratch_folder())
        # Converted images must outlast the reader, and go once the import has let go of them.
        self._owner = _Owned()
        weakref.finalize(self._owner, held.close)

    def add(self, listing: Listing, *other_folders: Path) -> pd.DataFrame:
        """Open the listing's images, and return the items that they make."""
        finder, rows = Finder(listing.folder, *other_folders), listing.rows
        names = rows["image"].tolist()
        shown = rows["file"].tolist() if "file" in rows else names
        lines = [None] * len(rows) if listing.path.is_dir() else rows.index.tolist()

        stored = cache(partial(self._stored, finder))  # Rows may share a file.

        def open_one(at: int) -> dict[str, Any] | None:
            if finder.leaves(names[at]):
                cause = tr(
                    "“{name}” leads outside the data set's folder, by its path or a link.",
                    name=names[at],
                )
                self.reading.reject(listing.path, lines[at], cause)
                return None
            try:
                return stored(names[at], shown[at])
            except FileError as error:
                self.unreadable.append(
                    FileError(listing.path, lines[at], tr("the image {error}", error=error))
                )
                return None

        opened: list[dict[str, Any] | None] = []
        # The threads each change the filters, and could leave one of theirs in place.
        with warnings.catch_warnings(), ThreadPoolExecutor(os.cpu_count()) as threads:
            for start in range(0, len(rows), IMAGES_AT_ONCE):
                self.reading.progress(tr_noop("Checking images"), start, len(rows))
                opened += threads.map(open_one, range(len(rows))[start : start + IMAGES_AT_ONCE])
        found = pd.DataFrame(filter(None, opened), columns=["file", "image", "width", "height"])
        kept = rows[pd.Series([each is not None for each in opened], dtype=bool).to_numpy()]
        items = _completed(kept.reset_index(drop=True).assign(**found), listing.order_from)
        self._items.append(items)
        self._listings.append(listing)
        return items

    def _stored(self, finder: Finder, name: str, shown: str) -> dict[str, Any]:
        source = finder.find(name)
        if source is None and (store := self.reading.stored) and _STORED.fullmatch(name):
            source = store.path(name) if store.holds(name) else None
        if source is None and shown and not finder.leaves(shown):
            source = finder.find(shown)
        if source is None:
            raise FileError(Path(name.replace("\\", "/")), None, tr("was not found."))
        clean = clean_copy(source, self._scratch / uuid.uuid4().hex)
        stored = self._keep(file_digest(clean.path) + clean.suffix, clean.path)
        if clean.screen_copy:
            self._keep(screen_copy_name(stored), clean.screen_copy)
        width, height = clean.size
        file = source.name if shown in (name, "") else shown
        return {"file": file, "image": stored, "width": width, "height": height}

    def _keep(self, stored: str, path: Path) -> str:
        kept = self._files[stored] = _OwnedPath(path)
        kept.owner = self._owner
        return stored

    def imported(self) -> Imported:
        """The items, labels and side tables of all the listings that were added."""
        items = pd.concat(self._items).drop_duplicates("id", keep="last").reset_index(drop=True)
        sizes = dict(zip(items["id"], items[["width", "height"]].to_numpy().tolist(), strict=True))
        labels = {(i, q): value for each in self._listings for i, q, value in each.labels}
        findings = {
            questions.FINDING.subject(q) for _, q in labels if q in questions.FINDING
        } | SYNONYMS.keys()
        for item, question in [key for key in labels if key[1] in questions.MAP]:
            key = self._key(questions.MAP.subject(question), findings)
            labels[item, questions.MAP.of(key)] = labels.pop((item, question))
        outside = 0
        for item, phrase, box, frame in (b for each in self._listings for b in each.boxes):
            if item not in sizes:
                continue
            scale = [extent / (frame or extent) for extent in sizes[item]] * 2
            fitted = box and questions.clipped(
                [n * s for n, s in zip(box, scale, strict=True)], *sizes[item]
            )
            outside += fitted is None
            if fitted is not None:
                boxes = labels.setdefault((item, questions.BOX.of(self._key(phrase, findings))), [])
                boxes += [fitted] if fitted and fitted not in boxes else []
        note_count(
            self.reading,
            tr_noop("Left out boxes that lie outside their image: {count:,}."),
            outside,
        )
        unknown = tr_noop("Images of unrecorded view, read as frontal: {count:,}.")
        note_count(self.reading, unknown, items["view"].eq("").sum())
        rows = [(*key, value) for key, value in labels.items() if key[0] in sizes]
        return Imported(
            items.assign(group=items["patient"]),
            pd.DataFrame(rows, columns=LABEL_COLUMNS, dtype=object),
            {name: table for each in self._listings for name, table in each.tables.items()},
            self._files,
            placeholders=frozenset(
                column for column in ("report", "projection") if items[column].eq("").all()
            ),
        )

    def _key(self, phrase: str, findings: set[str]) -> str:
        if (name := finding_name(phrase)) in findings:
            return name
        path = self._scratch / questions.text_name(name)
        path.write_bytes(name.encode())
        return self._keep(path.name, path)


class _Owned:
    pass


class _OwnedPath(type(Path())):  # type: ignore[misc]
    owner: _Owned


def _completed(rows: pd.DataFrame, order_from: str) -> pd.DataFrame:
    """With every column of `COLUMNS`. Without a study id, a visit is a patient on one day."""
    rows = rows.reindex(columns=list(dict.fromkeys([*COLUMNS, *rows.columns])))
    dates = pd.to_datetime(rows["date"])
    rows["date"] = (
        dates.dt.strftime("%Y-%m-%d %H:%M:%S").astype("str").str.removesuffix(" 00:00:00")
    )
    rows = rows.astype({"day": float, "order": float})
    text = rows.columns.difference(["day", "order", "width", "height", "split"])
    rows[text] = rows[text].astype("str").fillna("")
    visit = pd.Series(questions.UNDATED, rows.index, dtype="str")
    source = pd.Series("", rows.index, dtype="str")
    for column in ("order", "day", "date"):
        known = rows[column].notna() & (rows[column] != "")
        when = rows[column].map(lambda n, c=column: n[:10] if c == "date" else f"{c} {n:.10g}")
        visit, source = (
            visit.mask(known, when),
            source.mask(known, order_from or PLAIN_ORDER[column]),
        )
    rows["visit"] = rows["visit"].mask(rows["visit"] == "", visit)
    rows["order_from"] = rows["order_from"].mask(rows["order_from"] == "", source)
    return rows
