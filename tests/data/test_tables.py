"""The table reader: however a table was saved, it reads the same."""

import gzip
from datetime import date, datetime
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from core.common.errors import FileError
from core.formats import archives, limits
from core.formats.reading import AmbiguousDates, Reading
from core.formats.tables.reader import ID, Column, Table, read_table
from tests.data.files import FORMATS, Saved, texts, ways_of_saving, write_zip

QUESTION = Column("question", ("问题",), required=True)
COLUMNS = [ID, QUESTION, Column("label", ("标签",))]
HEADERS = [["id", "question", "label"], ["ID ", "Question", "LABEL"], ["编号", "问题", "标签"]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", columns=COLUMNS, positional=False, **choices):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, columns, Reading(**choices), positional=positional)

    return read


def column_of(*cells, **choices):
    rows = pd.DataFrame({"x": cells}, range(2, len(cells) + 2), dtype="str")
    return Table(Path("t.csv"), rows, [], Reading(**choices))


def problems(table):
    return list(map(str, table.reading.problems))


# An apostrophe before a formula is how an export guards it, and comes off.
cells = texts.filter(lambda text: not text.lstrip("'").startswith(tuple("=+-@")) or text[0] != "'")


@settings(max_examples=250)
@given(
    st.lists(st.lists(cells, min_size=3, max_size=3), min_size=1),
    ways_of_saving,
    st.sampled_from(HEADERS),
)
def test_every_way_of_saving_gives_the_same_cells(tmp_path, rows, saved, header):
    table = read_table(saved.write(tmp_path, header, rows), COLUMNS, Reading())
    assert list(table.rows) == ["id", "question", "label"]
    assert table.rows.to_numpy().tolist() == rows
    assert not problems(table)


@settings(max_examples=150)
@given(st.sampled_from([*FORMATS, ".csv.gz", ".csv.zip"]), st.data())
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path, suffix, data):
    saved = Saved(".csv", suffix[4:]) if suffix.count(".") > 1 else Saved(suffix)
    path = saved.write(tmp_path, HEADERS[0], [["1", "头痛", "1"], ["2", 'a "b"', "0"]])
    content = path.read_bytes()
    start = data.draw(st.integers(0, 6000)) % len(content)
    end = start + data.draw(st.sampled_from([0, 1, 5, 10_000]))
    path.write_bytes(content[:start] + data.draw(st.binary(max_size=5)) + content[end:])
    try:
        assert "question" in read_table(path, COLUMNS, Reading())
    except FileError as error:
        assert str(error).startswith(path.name)


def test_lines_are_those_of_the_file(read):
    table = read(
        'Title\n\nid,question,label\n1,"two\nlines",1\n\n2,,1\n3,b,maybe\n4,c,1,oops\n5,d\n'
    )
    table.yes_no("label")
    assert table.rows.index.tolist() == [4, 10]
    assert [problem.line for problem in table.reading.problems] == [9, 7, 8]
    assert problems(table)[2].startswith("t.csv, line 8: the label “maybe” is not 1 or 0")


def test_typed_spreadsheet_cells_become_the_text_that_they_show(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Read me").write("A1", "See the next sheet")
        sheet = book.add_worksheet("Pairs")
        sheet.write_row("B3", ["id", "question", "label", "seen", "dose"])
        sheet.write_row("B4", [123, "头痛", True, date(2021, 4, 3), 2.5])
    table = read_table(tmp_path / "t.xlsx", COLUMNS, Reading())
    assert table.rows.loc[4].tolist() == ["123", "头痛", "true", "2021-04-03", "2.5"]
    assert any("Pairs" in note for note in table.reading.notes)


def test_an_id_keeps_the_zeros_that_only_its_number_format_shows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet, padded = book.add_worksheet(), book.add_format({"num_format": "000000"})
        sheet.write_row("B2", ["id", "question", "dose"])
        for line, number in enumerate([123, 1234567, "A7"], 3):
            sheet.write(f"B{line}", number, padded)
            sheet.write_row(f"C{line}", ["头痛", 5])
    rows = read_table(tmp_path / "t.xlsx", COLUMNS, Reading()).rows
    assert rows["id"].tolist() == ["000123", "1234567", "A7"]
    assert rows["dose"].tolist() == ["5"] * 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030"])
def test_symbols_and_one_late_chinese_word_are_read_as_they_were_written(read, encoding):
    terms = ["BMI", *(f"term{at}" for at in range(20_000)), "37 °C ≥≤", "胃炎"]
    table = read("\n".join(terms).encode(encoding), "t.txt", [QUESTION], True)
    assert table.rows["question"].tolist() == terms


def test_a_json_array_is_read_with_the_lines_of_its_objects(read):
    table = read(
        '[\n {"id": 1,\n  "question": "a\u00a0b"},\n 5,\n {"question": "e\u0301"}\n]', "t.json"
    )
    assert table.rows["question"].to_dict() == {2: "a b", 5: "é"}
    assert [problem.line for problem in table.reading.problems] == [4]


def test_quotation_marks_in_a_tab_separated_file_swallow_no_rows(read):
    table = read('id\tquestion\n1\t"Why\n2\tso\n3\tcold"\n', "t.tsv")
    assert table.rows["question"].tolist() == ['"Why', "so", 'cold"']


def test_commas_in_a_list_of_terms_are_no_separator(read):
    table = read("1,2-dichloroethane\naspirin\nAbortion, Spontaneous", "t.txt", [QUESTION], True)
    assert table.rows["question"].tolist() == [
        "1,2-dichloroethane",
        "aspirin",
        "Abortion, Spontaneous",
    ]


def test_a_header_that_lacks_a_required_column_is_not_taken_for_a_row(read):
    with pytest.raises(FileError, match="no column was found for “question”"):
        read("id,Frage,label\n1,why,0", positional=[QUESTION])


def test_a_corrected_mapping_outranks_the_headers(read):
    table = read("id,question,Frage\n1,wrong,right\n")
    assert table.rows["question"].tolist() == ["wrong"]
    reading = Reading(columns={"question": "frage", "id": ""})
    table = read_table(table.path, COLUMNS, reading)
    assert table.rows.loc[2].to_dict() == {
        "question": "right",
        "id_in_file": "1",
        "question_in_file": "wrong",
    }
    assert reading.mappings[0].chosen == {"id": None, "question": "Frage", "label": None}


def test_a_repeated_row_is_read_once_and_a_reused_id_is_a_problem(read):
    table = read("id,question\n1,a\nid,question\n1,a\n1,b\n")
    table.unique("id")
    assert table.rows.index.tolist() == [2]
    assert problems(table) == ["t.csv, line 5: the id “1” is already used by an earlier row."]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "t.csv: is empty"),
        (
            "t.csv",
            "a;b\n1;2\n",
            "line 1: no column was found for “question”. Its columns are: a, b",
        ),
        ("t.csv", "question,question\na,b\n", "two columns are called “question”"),
        ("t.csv", 'id,question\n1,a\n2,"open\n3,c\n', "line 3: a cell opens with a quotation mark"),
        ("t.csv", b"id,question\n1,\xff\xff\xff", "is not UTF-8, UTF-16 or GB18030"),
        ("t.csv", "question\nCrohn’s, Ménière".encode("cp1252"), "Save it as UTF-8"),
        ("t.csv", "question\n" + "x" * 1_000_001, "line 2: a cell is longer than the limit"),
        ("t.csv", "question" + ",x" * 2000, "more than the limit of 2,000 columns"),
        ("t.jsonl", '{"question": ' + "[" * 99_999, "line 1: the JSON is nested more deeply"),
        ("t.jsonl", '{"question": ' + "[" * 60 + "]" * 60 + "}", "limit of 50 levels"),
        ("t.jsonl", r'{"question": "\ud800"}', "half of a Unicode surrogate pair"),
        ("t.zip", "version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("t.xlsx", "id,question", "not a readable spreadsheet"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(read, name, content, message):
    with pytest.raises(FileError, match=message):
        read(content, name)


def test_limits_on_size(read, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10_000)
    monkeypatch.setattr(limits, "ROWS", 100)
    with pytest.raises(FileError, match="limit of 100 rows"):
        read("question\n" + "a\n" * 101)
    with pytest.raises(FileError, match="more than the limit of 2 GB"):
        read(gzip.compress(b"question\n" + b" " * 10_000), "t.csv.gz")
    bomb = write_zip(tmp_path / "b.zip", {"a.txt": bytes(1_000_000), "b.txt": ""})
    with pytest.raises(FileError, match="200 times its size"), archives.unpacked(bomb):
        pass


def test_a_stray_cell_far_down_a_worksheet_is_refused_before_room_is_made_for_it(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["question", "a"])
        sheet.write("XFD1048576", "stray")
    with pytest.raises(FileError, match="more than the limit"):
        read_table(tmp_path / "t.xlsx", COLUMNS, Reading())


@pytest.mark.parametrize("name", ["../out.txt", "/tmp/out.txt", "a/../../out.txt", "..\\out.txt"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, name):
    archive = write_zip(tmp_path / "a.zip", {name: "x", "fine.txt": "y"})
    with pytest.raises(FileError, match="leads outside"), archives.unpacked(archive):
        pass


def test_names_in_an_archive_from_chinese_windows_are_kept(tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"AAAA.txt": "x", "b.txt": "y"})
    archive.write_bytes(archive.read_bytes().replace(b"AAAA", "术语".encode("gb18030")))
    with archives.unpacked(archive) as folder:
        assert (folder / "术语.txt").read_text() == "x"


def test_labels_as_people_type_them():
    table = column_of("1", "Yes", "是", "TRUE", "1.0", "１", "0", "no", "否", "", "2")
    table.yes_no("x")
    assert table.rows["x"].tolist() == [True] * 6 + [False] * 3 + [None]
    assert len(problems(table)) == 1


def test_a_number_that_could_be_two_is_a_problem():
    table = column_of("12,5", "１２", "-3e2", "1,250", "inf", "1.200")
    table.numbers("x")
    assert table.rows["x"].tolist() == [12.5, 12, -300]
    assert [problem.line for problem in table.reading.problems] == [5, 6, 7]


DATE_FORMS = {
    **dict.fromkeys(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y年%m月%d日", "%d %b %Y", "%B %d, %Y"]),
    "%d/%m/%Y": "dmy",
    "%d.%m.%Y": "dmy",
    "%m/%d/%Y": "mdy",
    "%m-%d-%Y 00:00": "mdy",
}


@settings(max_examples=150)
@given(
    st.lists(st.dates(date(1930, 1, 1), date(2200, 1, 1)), min_size=1),
    st.sampled_from([*DATE_FORMS]),
)
def test_dates_are_read_rightly_or_the_order_is_asked_for(days, form):
    typed = [day.strftime(form) for day in days]
    table = column_of(*typed)
    has_no_clue = all(day.day <= 12 for day in days) and any(day.day != day.month for day in days)
    if DATE_FORMS[form] and has_no_clue:
        with pytest.raises(AmbiguousDates, match="--date-order"):
            table.dates("x")
        table = column_of(*typed, date_order=DATE_FORMS[form])
    table.dates("x")
    assert table.rows["x"].dt.date.tolist() == days


def test_dates_at_the_edges():
    with pytest.raises(AmbiguousDates, match="line 3: the x “03/04/2021”"):
        column_of("2021-01-01", "03/04/2021").dates("x")
    for mixed in [("13/01/2021", "01/13/2021"), ("21/03/04",)]:
        with pytest.raises(AmbiguousDates):
            column_of(*mixed).dates("x")
    table = column_of(
        "21/03/04",
        "44259.5",
        "2021-03-04T09:30:00+08:00",
        "March 2021",
        "2021-02-30",
        date_order="ymd",
    )
    table.dates("x")
    assert table.rows["x"].tolist() == [datetime(2021, 3, 4, *t) for t in [(0,), (12,), (9, 30)]]
    assert len(problems(table)) == 2
