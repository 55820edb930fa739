"""Each entity layout gives the entities, mentions and classes that were written into it."""

import json
import pickle
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.formats.entities.reader import read_entities
from core.formats.reading import BadRows, Reading
from tests.data.files import encoded, png, ways_of_saving, write_files
from tests.support import real_data

TERMS = ["warfarin", "vitamin K", "β-blocker", "阿司匹林", "𠮷祥丸", "5-FU"]
FILLERS = ["with", "😀", "(daily)", "服用", "é"]
sentences = st.lists(
    st.lists(st.sampled_from(TERMS + FILLERS), min_size=1, max_size=6).filter(
        lambda words: {*words} & {*TERMS}
    ),
    min_size=1,
    max_size=5,
    unique_by=tuple,
)


def read(path, skip=False, **options):
    return Reading(skip_bad_rows=skip).run(read_entities, path, **options)


def mentions(imported):
    """The name of each mention's entity, with the text that its offsets cover."""
    names, texts = imported.items.set_index("id")["name"], imported.tables["sentences"]["text"]
    rows = imported.tables["mentions"].itertuples()
    return [(names[row.entity], texts[row.sentence][row.start : row.end]) for row in rows]


def judged(imported):
    labels = imported.labels[imported.labels["item"] != ""]
    return sorted(map(tuple, labels.to_numpy()))


def spans(words):
    for at, word in enumerate(words):
        if word in TERMS:
            start = len(" ".join([*words[:at], ""]))
            yield at, start, start + len(word), word


def lines(records):
    return "\n".join(json.dumps(record, ensure_ascii=False) for record in records)


def as_plain(corpus):
    return {
        "entities.jsonl": lines({"id": at, "name": term} for at, term in enumerate(TERMS)),
        "sentences.jsonl": lines(
            {
                "text": " ".join(words),
                "mentions": [
                    {"entity": TERMS.index(w), "start": a, "end": b} for _, a, b, w in spans(words)
                ],
            }
            for words in corpus
        ),
    }


def as_mesed(corpus):
    return {
        "data/entity2id.txt": "\n".join(f"{term}\t{at}" for at, term in enumerate(TERMS)),
        "data/sentences.json": lines(
            {
                "tokens": words,
                "entityMentions": [{"entityId": TERMS.index(w), "start": at, "end": at}],
            }
            for words in corpus
            for at, *_, w in spans(words)
        ),
    }


def as_pubtator(corpus):
    documents = [
        [f"{doc}|t|Title", f"{doc}|a|{' '.join(words)}"]
        + [f"{doc}\t{6 + a}\t{6 + b}\t{w}\tDrug\tD{TERMS.index(w)}" for _, a, b, w in spans(words)]
        + [f"{doc}\tCID\tD1\tD2", ""]
        for doc, words in enumerate(corpus)
    ]
    return {"corpus.txt": "\n".join(line for document in documents for line in document)}


def as_conll(corpus):
    def tagged(word):
        for at, token in enumerate(word.split()):
            yield f"{token} NN " + ("O" if word in FILLERS else "I-Drug" if at else "B-Drug")

    blocks = ["\n".join(line for word in words for line in tagged(word)) for words in corpus]
    return {"train.conll": "\n\n".join(["-DOCSTART- -X- O", *blocks])}


def as_documents(corpus):
    notes = {f"notes/{at}.txt": " ".join(words) for at, words in enumerate(corpus)}
    return {"terms.txt": "\n".join(TERMS)} | notes


@pytest.mark.parametrize("layout", [as_plain, as_mesed, as_pubtator, as_conll, as_documents])
@given(
    sentences,
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_offsets_cover_exactly_the_mentions(tmp_path, layout, corpus, encoding, line_end):
    files = {
        name: encoded(text.replace("\n", line_end), encoding)
        for name, text in layout(corpus).items()
    }
    imported = read(write_files(Path(tempfile.mkdtemp(dir=tmp_path)), files))
    assert mentions(imported) == [(w, w) for words in corpus for w in words if w in TERMS]


@given(sentences)
def test_ultrawiki_sentences_get_offsets(tmp_path, corpus):
    by_name = {term: [" ".join(words) for words in corpus if term in words] for term in TERMS}
    query = {
        "group_id": 0,
        "pos_seeds": TERMS[:1],
        "pos_gt": TERMS[:2],
        "neg_seeds": [],
        "neg_gt": TERMS[2:3],
    }
    files = {"entities.txt": "\n".join(TERMS), "ent2sents.json": json.dumps(by_name)}
    imported = read(write_files(tmp_path, files | {"query/drugs.json": json.dumps([query])}))
    assert sorted(mentions(imported)) == sorted((t, t) for t in TERMS for _ in by_name[t])
    assert judged(imported) == [
        ("vitamin K", "class:drugs 0", "member"),
        ("warfarin", "class:drugs 0", "member"),
        ("β-blocker", "class:drugs 0", "hard_negative"),
    ]


@given(ways_of_saving, st.sampled_from([["term", "Synonyms", "CLASS"], ["名称", "别名", "类别"]]))
def test_a_term_list_reads_the_same_however_it_was_saved(tmp_path, saved, header):
    rows = [
        ["007", "", "code"],
        ["阿司匹林", "ASA|拜阿司匹灵", "镇痛药"],
        ["阿司匹林", "", "抗凝药"],
    ]
    imported = read(saved.write(tmp_path, header, rows))
    assert imported.items[["id", "aliases"]].to_numpy().tolist() == [
        ["007", []],
        ["阿司匹林", ["ASA", "拜阿司匹灵"]],
    ]
    assert [label[1] for label in judged(imported)] == [
        "class:code",
        "class:抗凝药",
        "class:镇痛药",
    ]


def test_terms_are_found_as_a_reader_would_find_them(tmp_path):
    terms = "name,aliases\nheart failure,CHF\nheart,\nALL,\ntumor,\nSt. John's wort,\n肺炎,\n新冠肺炎,\nCT,"
    note = (
        "Dr. Lee saw Heart\nfailure, i.e. CHF. All is well, and hearty. ALL with tumors.\n"
        "Nothing here. Takes St. John’s wort.\n患者有新冠肺炎。查ＣＴ见肺炎！"
    )
    imported = read(
        write_files(tmp_path, {"my terms.csv": terms, "a.txt": note, "README.md": "heart"})
    )
    assert mentions(imported) == [
        *[("heart failure", "Heart failure"), ("heart failure", "CHF"), ("ALL", "ALL")],
        *[("tumor", "tumors"), ("St. John's wort", "St. John’s wort")],
        *[("新冠肺炎", "新冠肺炎"), ("CT", "ＣＴ"), ("肺炎", "肺炎")],
    ]
    assert imported.tables["sentences"]["text"].tolist() == [
        "Dr. Lee saw Heart failure, i.e. CHF.",
        *["All is well, and hearty.", "ALL with tumors.", "Nothing here."],
        *["Takes St. John’s wort.", "患者有新冠肺炎。", "查ＣＴ见肺炎！"],
    ]


def test_images_go_to_the_term_or_document_whose_name_they_bear(tmp_path):
    pictures = ["Vitamin_K.png", "vitamin k_2.png", "heparin/any.png", "case1.png", "stray.png"]
    write_files(tmp_path / "pictures", {name: png(at) for at, name in enumerate(pictures)})
    write_files(
        tmp_path,
        {"list.txt": "vitamin K\nheparin\naspirin", "notes.csv": "id,正文\ncase1,On aspirin."},
    )
    imported = read(
        tmp_path / "notes.csv", terms=tmp_path / "list.txt", images=tmp_path / "pictures"
    )
    found = [[imported.files[name].name for name in images] for images in imported.items["images"]]
    assert found == [["Vitamin_K.png", "vitamin k_2.png"], ["any.png"], []]
    assert imported.files[imported.tables["mentions"]["image"][0]].name == "case1.png"
    assert any("stray.png" in note for note in imported.notes)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_mesed_classes_queries_and_images_and_never_its_pickle(tmp_path):
    sample = {"tokens": ["a", "b"], "entityMentions": [{"entityId": 1, "start": 0, "end": 1}]}
    data = write_files(
        tmp_path / "MultiExpan" / "data",
        {
            "entity2id.txt": "a b\t1\nab\t1\nc\t2\nunused\t3",
            "sentences.json": lines([sample | {"image": "../../dataset/image/1.png"}]),
            "gt/letters.v2.txt": "1\ta b\t2\n2\tc\t0",
            "query/letters.txt": "1\nEXIT\n99",
            "eid2cls.pkl": pickle.dumps(Trap(tmp_path / "sprung")),
        },
    )
    write_files(tmp_path, {"dataset/image/1.png": png(1), "private.png": png(2)})
    for given_path in (tmp_path, data):
        imported = read(given_path)
        assert imported.items["aliases"].tolist() == [["ab"], []]
        assert judged(imported) == [
            ("1", "class:letters", "member"),
            ("2", "class:letters", "not_member"),
        ]
        assert [path.name for path in imported.files.values()] == ["1.png"]
    assert read(data, reference=True).tables["queries"].to_numpy().tolist() == [["letters", ["1"]]]
    assert not (tmp_path / "sprung").exists()
    write_files(data, {"sentences.json": lines([sample | {"image": "../../private.png"}])})
    with pytest.raises(BadRows, match=r"sentences.json, line 1: .* lies outside"):
        read(data)


def test_chinese_conll_by_character(tmp_path):
    tags = ["O", "B-疾病", "M-疾病", "M-疾病", "E-疾病", "S-部位"]
    path = tmp_path / "train.txt"
    path.write_text(
        "\n".join(map(" ".join, zip("患2型糖病肝", tags, strict=True))), encoding="utf-8"
    )
    assert judged(read(path)) == [
        ("2型糖病", "class:疾病", "member"),
        ("肝", "class:部位", "member"),
    ]


def test_pubtator_offsets_that_miss_their_text_are_listed(tmp_path):
    marks = "1\t1\t7\tRenal\tDisease\tD1\n1\t0\t17\tRenal or hepatic\tDisease\tD1|D2\trenal|hepatic"
    write_files(tmp_path, {"a.txt": f"1|t|Renal or hepatic.\n{marks}"})
    with pytest.raises(BadRows, match=r"a.txt, line 2: the offsets 1 to 7 hold “enal o”"):
        read(tmp_path)
    assert read(tmp_path, skip=True).items["name"].tolist() == ["renal", "hepatic"]


@pytest.mark.parametrize(
    ("folder", "pattern"),
    [("bc5cdr", "*.txt"), ("ncbi_disease", "NCBIdev*"), ("medmentions", "*dev.conll")],
)
def test_real_corpora_lose_no_mention(folder, pattern):
    path = min(real_data(f"entities/native/{folder}").glob(pattern))
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    found = read(path).tables["mentions"].drop_duplicates(["sentence", "start", "end"])
    if folder == "medmentions":
        # A mention that a sentence break cuts goes on with I-, and counts as another.
        tags = [row[-1] for row in rows]
        starts = [b[:2] == "B-" or (b[:2] == "I-" and a[2:] != b[2:]) for a, b in pairwise(tags)]
        assert len(found) == sum(starts)
    else:
        assert len(found) == len({tuple(row[:3]) for row in rows if len(row) > 4})


def test_a_real_corpus_in_meseds_layout_is_the_same_corpus():
    wildlife = real_data("entities/wildlife")
    plain, mesed = read(wildlife), read(wildlife / "mesed_layout")
    assert mesed.items["name"].equals(plain.items["name"])
    assert judged(mesed) == judged(plain)
    assert len(mesed.tables["mentions"]) == len(plain.tables["mentions"])
    assert mesed.files and mesed.files.keys() <= plain.files.keys()
