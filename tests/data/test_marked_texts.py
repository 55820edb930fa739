"""Term lists and marked texts, as people and labelling tools write them."""

import csv
import io
import json

import pytest
import xlsxwriter

from core.common.errors import FileError
from core.formats.reading import BadRows, NeedsChoice
from tests.data.files import write_files
from tests.data.readers import json_lines, label_studio, read

TEXT = "Warfarin caused nose bleeds"
SPANS = [(0, 8, "Drug"), (16, 27, "Adverse Event")]
CLASSES = {"Warfarin": ["Drug"], "nose bleeds": ["Adverse Event"]}
TAGS = ["B-Drug", "O", "B-Adverse Event", "I-Adverse Event"]
VALUES = [{"start": a, "end": b, "text": TEXT[a:b], "labels": [kind]} for a, b, kind in SPANS]
BRAT = "T1\tDrug 0 8\tWarfarin\nT2\tAdverse Event 16 27\tnose bleeds\nR1\tCauses Arg1:T1 Arg2:T2"


@pytest.fixture
def corpus(tmp_path):
    return lambda files, **choices: read("entities", write_files(tmp_path, files), **choices)


def tagged(line, tags=TAGS):
    rows = enumerate(zip(TEXT.split(), tags, strict=True), 1)
    return "\n".join(line.format(at=at, word=word, tag=tag) for at, (word, tag) in rows)


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


MARKED = {
    "CoNLL from Label Studio": {"a.conll": "-DOCSTART- -X- O\n" + tagged("{word} -X- _ {tag}")},
    "CoNLL with tabs": {"a.txt": tagged("{word}\tNN\t{tag}")},
    "CoNLL with suffixes": {
        "a.txt": tagged("{word}\t{tag}", ["Drug-S", "O", "Adverse Event-B", "Adverse Event-E"])
    },
    "CoNLL with numbers": {"a.conllu": "# text = …\n" + tagged("{at}\t{word}\t{tag}\t_")},
    "CoNLL with the tag first": {"a.bio": tagged("{tag}\t{word}")},
    "CoNLL as a table": {"a.csv": "Sentence #,Word,Tag\n" + tagged("1,{word},{tag}")},
    "CoNLL saved by a spreadsheet": {"a.txt": tagged('"{word}";"{tag}"')},
    "tokens and tags": {"a.jsonl": json_lines({"tokens": TEXT.split(), "ner_tags": TAGS})},
    "brat": {"a.ann": BRAT, "a.txt": TEXT, "annotation.conf": "[entities]"},
    "doccano": {
        "all.jsonl": json_lines({"text": "Nothing.", "label": []}, {"text": TEXT, "label": SPANS})
    },
    "doccano with relations": {
        "all.jsonl": json_lines(
            {
                "text": TEXT,
                "entities": [{"label": k, "start_offset": a, "end_offset": b} for a, b, k in SPANS],
            }
        )
    },
    "Prodigy": {
        "a.jsonl": json_lines(
            {
                "text": TEXT,
                "spans": [{"start": a, "end": b, "label": k} for a, b, k in SPANS],
                "answer": "accept",
            },
            {
                "text": "Wrong",
                "spans": [{"start": 0, "end": 5, "label": "Drug"}],
                "answer": "reject",
            },
        )
    },
    "Label Studio's JSON": {"a.json": label_studio(({"text": TEXT}, {"ann": VALUES}))},
    "Label Studio's CSV": {
        "a.csv": as_csv(["text", "ner", "annotator"], [TEXT, json.dumps(VALUES), 1])
    },
}


@pytest.mark.parametrize("form", MARKED)
def test_a_marked_text_in_any_form_gives_the_same_entities(corpus, form):
    result = corpus(MARKED[form])
    assert (result.classes, result.mentions) == (CLASSES, [*CLASSES])


def test_tags_that_are_bare_types(corpus):
    assert corpus({"a.txt": "on O\nlow O\nsalt DIET\ndiet DIET\nnow O"}).classes == {
        "salt diet": ["DIET"]
    }


def test_offsets_hold_in_untidy_text_and_a_wording_outranks_them(corpus):
    text = "  😀\r\nOn warfarin "
    spans = [{"start": 9, "end": 17, "text": "warfarin", "label": "Drug"}], [[7, 17, "Drug"]]
    for own in spans:
        assert corpus({"a.jsonl": json_lines({"text": text, "spans": own})}).mentions == [
            "warfarin"
        ]
    with pytest.raises(BadRows, match="line 2: the offsets 7 to 70 are no span"):
        corpus(
            {"a.jsonl": json_lines(*({"text": text, "label": [[7, n, "Drug"]]} for n in (16, 70)))}
        )


@pytest.mark.parametrize("tool", ["brat", "doccano", "Label Studio"])
def test_annotators_who_type_a_mention_differently_disagree(corpus, tool):
    kinds, files = {"ann": "Drug", "bo": "Poison"}, {}
    for person, kind in kinds.items():
        if tool == "brat":
            files |= {f"{person}/1.txt": TEXT, f"{person}/1.ann": f"T1\t{kind} 0 8\tWarfarin"}
        elif tool == "doccano":
            files[f"{person}.jsonl"] = json_lines({"text": TEXT, "label": [[0, 8, kind]]})
    answers = {person: [VALUES[0] | {"labels": [kind]}] for person, kind in kinds.items()}
    result = corpus(files or {"a.json": label_studio(({"text": TEXT}, answers))})
    assert result.mentions == ["Warfarin"]
    assert result.votes == {
        ("warfarin", f"class:{kind}", person): "member" if kind == own else "not_member"
        for person, own in kinds.items()
        for kind in kinds.values()
    }


@pytest.mark.parametrize(
    "cell",
    [
        *('["Coumadin", "Jantoven"]', "['Coumadin', 'Jantoven']", "['Coumadin' 'Jantoven']"),
        *("('Coumadin', 'Jantoven')", 'c("Coumadin", "Jantoven")', "{Coumadin,Jantoven}"),
        *("[Coumadin, Jantoven]", "Coumadin，Jantoven", "Coumadin, Jantoven", "Coumadin\nJantoven"),
    ],
)
def test_a_list_in_a_cell_however_it_is_written(corpus, cell):
    table = as_csv(["name", "aliases"], ["warfarin", cell], ["EDC", "1,2-dichloroethane"])
    assert [*corpus({"terms.csv": table}).column("aliases").values()] == [
        ["Coumadin", "Jantoven"],
        ["1,2-dichloroethane"],
    ]


def test_commas_that_may_belong_to_a_name_are_stated_and_can_be_settled(corpus):
    files = {"terms.csv": 'name,aliases\nmiscarriage,"Abortion, Spontaneous"'}
    assert "Abortion | Spontaneous. Otherwise: --assume commas=belong" in corpus(files).notes
    assert corpus(files, assume={"commas": "belong"}).column("aliases") == {
        "miscarriage": ["Abortion, Spontaneous"]
    }


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "感冒 1200 n\n咳嗽 300 v"},
        {"a.txt": "   1200 感冒\n    300 咳嗽"},
        {"a.txt": "1200\t感冒\n300\t咳嗽"},
        {"a.csv": "感冒,1200\n咳嗽,300"},
        {"a.txt": "J00\t感冒\nR05\t咳嗽"},
        {"a.json": json.dumps([{"word": "感冒"}, {"word": "咳嗽"}])},
    ],
)
def test_counts_and_codes_are_no_part_of_a_name(corpus, files):
    assert [*corpus(files).classes] == ["感冒", "咳嗽"]


def test_names_that_end_in_numbers_stay_whole(corpus):
    names = ["Interleukin 2", "Interleukin 6", "Interleukin 10"]
    assert [*corpus({"a.txt": "\n".join(names)}).classes] == names


def test_an_unknown_header_and_a_column_of_codes_get_advice_that_works(corpus):
    files = {"a.csv": "Wort,Gruppe\nHusten,Symptom"}
    with pytest.raises(NeedsChoice, match=r"--column name=HEADER.*--assume header=none"):
        corpus(files)
    assert [*corpus(files, columns={"name": "Wort"}).classes] == ["Husten"]
    assert [*corpus(files, assume={"header": "none"}).classes] == ["Wort", "Husten"]
    with pytest.raises(NeedsChoice, match=r"“C0010200” is a code.*--column name=str"):
        corpus({"a.csv": "concept,str\nC0010200,cough"})


def test_a_class_in_another_case_or_renamed_since_is_the_same_class(workspace, tmp_path):
    def bring(rows):
        path = write_files(tmp_path, {"terms.csv": f"name,class\n{rows}"}) / "terms.csv"
        return workspace.import_dataset("entities", path, name="t")

    bring("warfarin,ac\nheparin,AC").classes.rename("ac", "Anticoagulants")
    bring("apixaban,anticoagulants")
    classes = bring("edoxaban,Ac").classes.table()
    assert classes[["name", "members"]].to_numpy().tolist() == [["Anticoagulants", 4]]


def test_merged_cells_hold_for_their_rows_and_a_worksheets_limit_is_the_real_one(tmp_path):
    def terms(stray=None):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column("A1", ["name", "warfarin", "heparin"])
            sheet.write("B1", "class")
            sheet.merge_range("B2:B3", "anticoagulants")
            sheet.write(stray or "C1", "x")
        return read("entities", tmp_path / "t.xlsx")

    assert [*terms().classes.values()] == [["anticoagulants"]] * 2
    with pytest.raises(FileError, match="limit of 100,000,000 cells"):
        terms("CW1000000")
