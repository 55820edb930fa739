"""From a listing to what is imported: the images found and checked, and their labels."""

import os
import re
import uuid
import warnings
import weakref
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from core.common.errors import FileError
from core.common.files import file_digest
from core.common.language import tr, tr_noop
from core.common.scratch import scratch_folder
from core.formats.annotators import labels_and_votes
from core.formats.imported import LABEL_COLUMNS, VOTE_COLUMNS, Imported
from core.formats.reading import Doubt, Reading
from core.formats.xray import dicom, people
from core.formats.xray.finder import SUFFIXES, Finder
from core.formats.xray.listing import Listing, note_count
from core.formats.xray.pixels import PICTURE_SUFFIXES, clean_copy, screen_copy_name
from core.medst import questions
from core.medst.leads import Leads
from core.medst.lexicon import SYNONYMS, finding_name

COLUMNS = ["id", "patient", "visit", "view", "projection", "date", "day", "order", "order_from"]
COLUMNS += ["report", "file", "image", "width", "height"]
NOT_TEXT = ["day", "order", "width", "height", "split"]
IMAGES_AT_ONCE = 256
_STORED = re.compile(r"[0-9a-f]{64}\.(png|jpg)")
PLAIN_ORDER = {
    "date": tr_noop("the dates"),
    "day": tr_noop("the day column"),
    "order": tr_noop("the order column"),
}
BODY_PARTS = Doubt(
    "body",
    tr_noop("Radiographs whose tags name another body part are"),
    {"other": tr_noop("left out"), "chest": tr_noop("chests all the same")},
)


class Collector:
    """Gathers listings into one import. `unreadable` lists the images that were left out."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.unreadable: list[FileError] = []
        self._items: list[pd.DataFrame] = []
        self._listings: list[Listing] = []
        self._files: dict[str, Path] = {}
        self._headers: dict[Path, dicom.Placing | None] = {}
        self._remarks: dict[str, set[Path]] = defaultdict(set)
        self._scratch = (held := ExitStack()).enter_context(scratch_folder())
        # Converted images must outlast the reader, and go once the import has let go of them.
        self._owner = _Owned()
        weakref.finalize(self._owner, held.close)

    def header(self, path: Path) -> dicom.Placing | None:
        """A DICOM file's header. If it is no chest radiograph's, the file is listed as left out."""
        if path not in self._headers:
            try:
                self._headers[path] = self._placing(path)
            except dicom.NotAChest as error:
                self.reading.leave_out(path, error.cause.rstrip(".。"))
                self._headers[path] = None
            except FileError as error:
                self.unreadable.append(error)
                self._headers[path] = None
        return self._headers[path]

    def _placing(self, path: Path) -> dicom.Placing:
        try:
            return dicom.placing(path)
        except dicom.OtherPart:
            if self.reading.answer(BODY_PARTS, "other") == "chest":
                return dicom.placing(path, any_part=True)
            self.reading.assume(tr("Tags that name another body part are believed."), BODY_PARTS)
            raise

    def add(self, listing: Listing, *other_folders: Path) -> pd.DataFrame:
        """Open the listing's images, and return the items that they make."""
        reading, rows = self.reading, listing.rows.reset_index(drop=True)
        lines = [[line] for line in listing.rows.index.tolist()]
        if listing.lines is not None:
            lines = [listing.lines.get(item, []) for item in rows["id"]]
        sources, headers = self._sources(listing, rows, lines, other_folders)
        # Doubts about who and when come before the pixels, which take far longer.
        rows = people.placed(listing, rows.loc[list(sources)], headers, reading)
        for at in rows.index[rows["patient"] == ""]:
            cause = tr("the {name} is empty.", name="patient")
            reading.reject(listing.path, next(iter(lines[at]), None), cause)
            reading.leave_out(sources.pop(at), tr("its row is listed among the problems"))
        opened = dict(self._opened(listing, sources, lines))
        found = pd.DataFrame(opened.values(), list(opened), ["image", "width", "height"])
        rows = rows.loc[found.index]
        own_names = pd.Series([sources[at].name for at in rows.index], rows.index, "str")
        shown = rows.get("file", rows["image"])
        rows["file"] = own_names.where((shown == rows["image"]) | (shown == ""), shown)
        items = _completed(rows.assign(**found).reset_index(drop=True), listing.order_from)
        self._items.append(items)
        self._listings.append(listing)
        for sentence in listing.assumed:
            reading.assume(sentence)
        if not listing.path.is_dir():
            reading.ledger.explain_unused(SUFFIXES, tr("no row that was read names it"))
        return items

    def _sources(
        self, listing: Listing, rows: pd.DataFrame, lines: list[list[int]], others: tuple[Path, ...]
    ) -> tuple[dict[int, Path], dict[int, dicom.Placing]]:
        """By row, the file of each image that may be imported, and its header if it has one."""
        finder, sources, headers = Finder(listing.folder, *others), {}, {}
        names = rows["image"].tolist()
        for at, (name, shown) in enumerate(zip(names, rows.get("file", names), strict=True)):
            if at % IMAGES_AT_ONCE == 0:
                self.reading.progress(tr_noop("Finding images"), at, len(rows))
            try:
                source = self._source(finder, name, shown)
            except FileError as error:
                if finder.leaves(name):
                    cause = tr(
                        "“{name}” leads outside the data set's folder, by its path or a link.",
                        name=name,
                    )
                    self.reading.reject(listing.path, next(iter(lines[at]), None), cause)
                else:
                    self._pass_over(listing, lines[at], error)
                continue
            if source.suffix.lower() not in PICTURE_SUFFIXES and dicom.is_dicom(source):
                if (header := self.header(source)) is None:
                    why = tr("its image was left out")
                    self.reading.ledger.leave_out_lines(listing.path, lines[at], why)
                    continue
                headers[at] = header
            sources[at] = source
        if finder.by_name_alone:
            said = tr(
                "Images whose paths lead elsewhere, and that were found here by name: {count:,}.",
                count=len(finder.by_name_alone),
            )
            self.reading.assume(said)
        return sources, headers

    def _source(self, finder: Finder, name: str, shown: str) -> Path:
        source = finder.find(name)
        if source is None and (store := self.reading.stored) and _STORED.fullmatch(name):
            source = store.path(name) if store.holds(name) else None
        if source is None and shown not in (name, "") and not finder.leaves(name):
            source = finder.find(shown)
        if source is None:
            raise FileError(Path(name.replace("\\", "/")), None, tr("was not found."))
        return source

    def _pass_over(self, listing: Listing, lines: list[int], error: FileError) -> None:
        first, cause = next(iter(lines), None), tr("the image {error}", error=error)
        self.unreadable.append(FileError(listing.path, first, cause))
        self.reading.ledger.leave_out_lines(listing.path, lines, tr("its image was left out"))

    def _opened(
        self, listing: Listing, sources: dict[int, Path], lines: list[list[int]]
    ) -> Iterator[tuple[int, tuple[str, int, int]]]:
        """By row, the stored name, width and height of each image that can be read."""
        stored, places = cache(self._stored), list(sources)  # Rows may share a file.
        # The threads each change the filters, and could leave one of theirs in place.
        with warnings.catch_warnings(), ThreadPoolExecutor(os.cpu_count()) as threads:
            for start in range(0, len(places), IMAGES_AT_ONCE):
                self.reading.progress(tr_noop("Checking images"), start, len(places))
                part = places[start : start + IMAGES_AT_ONCE]
                for at, found in zip(
                    part, threads.map(stored, map(sources.get, part)), strict=True
                ):
                    if isinstance(found, FileError):
                        self._pass_over(listing, lines[at], found)
                        self.reading.leave_out(sources[at], found.cause.rstrip(".。"))
                    else:
                        self.reading.used(sources[at], tr("radiographs"))
                        yield at, found

    def _stored(self, source: Path) -> tuple[str, int, int] | FileError:
        try:
            clean = clean_copy(source, self._scratch / uuid.uuid4().hex)
        except FileError as error:
            return error
        stored = self._keep(file_digest(clean.path) + clean.suffix, clean.path)
        if clean.screen_copy:
            self._keep(screen_copy_name(stored), clean.screen_copy)
        for remark in clean.remarks:
            self._remarks[remark].add(source)
        return stored, *clean.size

    def _keep(self, stored: str, path: Path) -> str:
        kept = self._files[stored] = _OwnedPath(path)
        kept.owner = self._owner
        return stored

    def imported(self, reference: bool) -> Imported:
        """The items, labels and side tables of all the listings that were added."""
        items = pd.concat(self._items).drop_duplicates("id", keep="last").reset_index(drop=True)
        items = items.assign(group=items["patient"])
        text = items.columns.difference(NOT_TEXT)
        items[text] = items[text].fillna("")
        sizes = dict(zip(items["id"], items[["width", "height"]].to_numpy().tolist(), strict=True))
        said = {(i, q, ""): value for each in self._listings for i, q, value in each.labels}
        said |= {(i, q, who): v for each in self._listings for i, q, v, who in each.answers}
        asked = {question for _, question, _ in said}
        findings = {*questions.FINDING.select(dict.fromkeys(asked)), *SYNONYMS}
        if maps := {question for question in asked if question in questions.MAP}:
            for item, question, who in [key for key in said if key[1] in maps]:
                key = self._key(questions.MAP.subject(question), findings)
                said[item, questions.MAP.of(key), who] = said.pop((item, question, who))
        self._add_boxes(said, sizes, findings)
        rows = [(i, q, value, who) for (i, q, who), value in said.items() if i in sizes]
        answers = pd.DataFrame(rows, columns=VOTE_COLUMNS, dtype=object)
        labels, votes = labels_and_votes(answers, self.reading, reference)
        self._state_assumptions(items)
        return Imported(
            items.drop(columns=["annotator"] * bool(len(votes)), errors="ignore"),
            labels[LABEL_COLUMNS],
            {name: table for each in self._listings for name, table in each.tables.items()},
            self._files,
            placeholders=frozenset(
                column for column in ("report", "projection") if items[column].eq("").all()
            ),
            votes=_on_leads(votes, items),
        )

    def _add_boxes(
        self, said: dict[tuple[str, str, str], Any], sizes: dict[str, list[int]], findings: set[str]
    ) -> None:
        outside = homeless = 0
        for item, phrase, box, frame, who in (b for each in self._listings for b in each.boxes):
            if item not in sizes:
                homeless += 1
                continue
            scale = [
                own / seen for own, seen in zip(sizes[item], frame or sizes[item], strict=True)
            ]
            scaled = [n * s for n, s in zip(box, scale * 2, strict=False)]
            fitted = scaled and questions.clipped(scaled, *sizes[item])
            outside += fitted is None
            if fitted is not None:
                question = questions.BOX.of(self._key(phrase, findings))
                boxes = said.setdefault((item, question, who), [])
                boxes += [fitted] if fitted and fitted not in boxes else []
        for sentence, count in [
            (tr_noop("Left out boxes that lie outside their image: {count:,}."), outside),
            (tr_noop("Left out boxes whose image is not imported: {count:,}."), homeless),
        ]:
            note_count(self.reading, sentence, count)

    def _state_assumptions(self, items: pd.DataFrame) -> None:
        assume = self.reading.assume
        if count := int(items["view"].eq("").sum()):
            assume(tr("Images of unrecorded view, read as frontal: {count:,}.", count=count))
        untimed = items[items["order_from"] == ""]
        if count := untimed["patient"][untimed.duplicated(["patient", "view"])].nunique():
            assume(tr("Patients with several images in no known order: {count:,}.", count=count))
        for remark, paths in self._remarks.items():
            assume(tr(remark, count=len(paths), name=min(paths).name))

    def _key(self, phrase: str, findings: set[str]) -> str:
        if (name := finding_name(phrase)) in findings:
            return name
        path = self._scratch / questions.text_name(name)
        path.write_bytes(name.encode())
        return self._keep(path.name, path)


def _on_leads(votes: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """A person has one answer about a visit, and a finding on either image is the visit's."""
    if votes.empty:
        return votes
    leads = Leads(items)
    places = zip(votes["item"], votes["question"], strict=True)
    placed = votes.assign(item=[leads.place(*asked)[0] for asked in places])
    is_present = pd.Series([value == questions.PRESENT for value in placed["value"]], placed.index)
    present_last = pd.concat([placed[~is_present], placed[is_present]])
    return present_last.drop_duplicates(["item", "question", "annotator"], keep="last").sort_index()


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
    text = rows.columns.difference(NOT_TEXT)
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
