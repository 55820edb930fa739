"""Documents with no term list: every kind of file gives its text whole, and its terms."""

import io

import docx
import pytest

from benchmarks import entities_discovery
from core.common.errors import UserError
from core.discovery.abbreviations import long_forms
from core.formats.reading import BadRows
from tests.data.files import write_files
from tests.data.test_entity_layouts import mentions, read
from tests.support import real_data

NOTES = [
    "She has atrial fibrillation (AF) and congestive heart failure. A pacemaker was placed.",
    "He was somewhat short of breath with heart failure. The AF was treated with amiodarone.",
    "Two pacemakers had failed. Amiodarone-induced hepatitis was suspected.",
]


def word_file(paragraphs, cell=None):
    document, content = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    if cell:
        document.add_table(1, 1).cell(0, 0).text = cell
    document.save(content)
    return content.getvalue()


def pdf_file(lines):
    shown = " ".join(
        "({}) Tj 0 -14 Td".format(line.replace(")", r"\)").replace("(", r"\(")) for line in lines
    )
    stream = f"BT /F 9 Tf 20 700 Td {shown} ET"
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
    ]
    body = "".join(f"{at} 0 obj\n{each}\nendobj\n" for at, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def aliases(imported):
    return dict(imported.items[["name", "aliases"]].to_numpy())


@pytest.mark.parametrize(
    "files",
    [
        {"notes.txt": "\n".join(NOTES)},
        {f"{at}.md": note for at, note in enumerate(NOTES)},
        {"notes.csv": "\n".join(["id,text", *(f"7,{note}" for note in NOTES)])},
        {"notes.csv": f"mrn,history,plan\n1,{NOTES[0]},{NOTES[1]}\n2,{NOTES[2]},"},
        {"notes.docx": word_file(NOTES[:2], cell=NOTES[2].replace("maker", "\xadmaker"))},
        {"notes.pdf": pdf_file(NOTES)},
    ],
    ids=["text", "folder", "table", "columns of prose", "Word", "PDF"],
)
def test_documents_are_kept_whole_and_give_their_terms(tmp_path, files):
    write_files(tmp_path, files)
    imported = read(tmp_path / next(iter(files)) if len(files) == 1 else tmp_path)
    documents, found = imported.tables["documents"], aliases(imported)
    assert "\n".join(documents["text"]) == "\n".join(NOTES)
    assert documents["id"].is_unique
    assert found["atrial fibrillation"] == ["AF"]
    assert found["pacemaker"] == ["pacemakers"]
    assert {"congestive heart failure", "heart failure", "amiodarone", "hepatitis"} <= found.keys()
    assert not {"somewhat", "AF", "placed", "pacemakers", "short"} & found.keys()
    assert mentions(imported).count(("heart failure", "heart failure")) == 2


def test_chinese_documents_give_their_terms(tmp_path):
    text = "患者有慢性阻塞性肺疾病（COPD），服用阿莫西林。\n如果仍然咳嗽，就停用阿莫西林。"
    found = aliases(read(write_files(tmp_path, {"病历.txt": text}) / "病历.txt"))
    assert {"阿莫西林", "咳嗽"} <= found.keys()
    assert not {"如果", "仍然"} & found.keys()
    assert [name for name, own in found.items() if "COPD" in own] == ["慢性阻塞性肺疾病"]


def test_a_list_is_still_a_list_and_terms_can_be_discovered_beside_it(tmp_path):
    defined = "stent,A small tube that is put in to hold an artery open.\nAF,An irregular beat of the heart."
    write_files(
        tmp_path, {"a.txt": "stent\nSt. John's wort\nAF", "b.csv": defined, "c.txt": NOTES[0]}
    )
    assert [*aliases(read(tmp_path / "a.txt"))] == ["stent", "St. John's wort", "AF"]
    assert [*aliases(read(tmp_path / "b.csv"))] == ["stent", "AF"]
    found = aliases(read(tmp_path / "c.txt", terms=tmp_path / "a.txt", discover=True))
    assert {"stent", "AF", "pacemaker"} <= found.keys()


def test_an_abbreviation_with_two_meanings_is_nobodys_alias():
    texts = [
        "with multiple sclerosis (MS)",
        "or mitral stenosis (MS), as seen (NB) on an ECG (p<1)",
    ]
    assert long_forms(texts) == {"multiple sclerosis": [], "mitral stenosis": []}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", pdf_file([]), "text recognition"),
        ("cut.pdf", b"%PDF-1.4 and no more", "not a PDF that can be read"),
        ("text.docx", b"only text", "with no password"),
        ("old.doc", b"\xd0\xcf\x11\xe0", r"a \.docx file"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_can_be_skipped(tmp_path, name, content, cause):
    write_files(tmp_path, {name: content, "good.txt": NOTES[0]})
    with pytest.raises(BadRows, match=f"{name}.*{cause}"):
        read(tmp_path)
    assert read(tmp_path, skip=True).tables["documents"]["id"].tolist() == ["good.txt"]


def test_documents_with_no_term_say_so(tmp_path):
    with pytest.raises(UserError, match="No term recurs"):
        read(write_files(tmp_path, {"a.txt": "It is as it was.", "b.txt": ""}))


def test_most_terms_that_people_marked_are_discovered():
    real_data("entities/native/bc5cdr"), real_data("qa/ner")
    assert entities_discovery.recall(entities_discovery.bc5cdr("Test"))["found_%"] > 85
    assert entities_discovery.recall(entities_discovery.cmedqaner())["found_%"] > 75


def test_empty_documents_are_counted(tmp_path):
    files = {"1.txt": "\n".join(NOTES), "2.txt": " \n", "3.docx": word_file([])}
    imported = read(write_files(tmp_path, files))
    assert imported.tables["documents"]["id"].tolist() == ["1.txt"]
    assert "Documents left out, being empty: 2." in imported.notes
