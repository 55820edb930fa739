"""A table that is read in pieces gives the same rows and problems as one that is read whole."""

import csv
import gzip
import io
import json
import tracemalloc

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.formats.reading import Reading
from core.formats.tables import streaming
from core.formats.tables.reader import ID, Column, TableFile

COLUMNS = [ID, Column("text", required=True)]
CELL = st.text(st.sampled_from([*'ab 肺,"\n;\t']), max_size=12)


def read(file):
    return file.read(COLUMNS).rows


def assert_same(path):
    whole, parts = Reading(), Reading()
    expected = read(TableFile(path, whole))
    found = list(streaming.in_pieces(path, parts, read))
    assert len(found) > 2
    assert pd.concat(found).to_dict("index") == expected.to_dict("index")
    assert sorted(parts.problems) == sorted(whole.problems)
    assert parts.notes == whole.notes


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(streaming, "PIECE_BYTES", 200)
    monkeypatch.setattr(streaming, "PIECE_ROWS", 40)


@settings(max_examples=12)
@given(
    st.lists(CELL, min_size=5, max_size=20),
    st.sampled_from(",\t;"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
    st.sampled_from([".csv", ".csv.gz"]),
)
def test_delimited(tmp_path_factory, cells, separator, encoding, suffix):
    rows = [("A title",), ("id", "text", "more")]
    rows += [(f"{at:04}", cells[at % len(cells)], "胸部正位片") for at in range(90)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    path, content = tmp_path_factory.mktemp("t") / f"t{suffix}", text.getvalue().encode(encoding)
    path.write_bytes(gzip.compress(content) if suffix.endswith(".gz") else content)
    assert_same(path)


def test_json_lines_and_parquet(tmp_path):
    rows = [{"id": at, "text": "" if at % 31 == 0 else f'5" {at}'} for at in range(100)]
    lines = [*map(json.dumps, rows[:80]), "{broken", *map(json.dumps, rows[80:])]
    (tmp_path / "t.jsonl").write_text("\n".join(lines))
    pd.DataFrame(rows).to_parquet(tmp_path / "t.parquet")
    assert_same(tmp_path / "t.jsonl")
    assert_same(tmp_path / "t.parquet")


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "PIECE_BYTES", 200_000)

    def peak(count):
        (path := tmp_path / f"{count}.csv").write_text("id,text\n" + f"1,{'x' * 4000}\n" * count)
        tracemalloc.start()
        assert sum(map(len, streaming.in_pieces(path, Reading(), read))) == count
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(200) * 1.3 > peak(1600)
