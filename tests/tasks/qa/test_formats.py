"""Each layout gives the same pairs."""

import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.common.errors import UserError
from core.formats.qa.reader import read_qa
from core.formats.reading import Reading
from core.kkbert.negatives import sample_negatives
from tests.support import real_data
from training.qa.paper_table import paper_sample

ROWS = [
    ("感冒吃什么", "多喝粥", 1),
    ("感冒吃什么", "查血压", 0),
    ("头晕怎么办", "查血压", 1),
    ("头晕怎么办", "多喝粥", 0),
]
HEADER = ["question", "answer", "label"]


def read(path, **options):
    return Reading().run(read_qa, path, **options)


def labelled(imported):
    labels = dict(imported.labels[["item", "value"]].to_numpy())
    rows = imported.items[["id", "question", "answer"]].to_numpy()
    return sorted(
        (q, a, {"match": 1, "no_match": 0, None: None}[labels.get(i)]) for i, q, a in rows
    )


@pytest.fixture
def texts(write_table):
    write_table(
        "question.csv", [("01", "感冒吃什么"), ("02", "头晕怎么办")], ["question_id", "content"]
    )
    return write_table(
        "answer.csv",
        [(7, "01", "多喝粥"), (8, "02", "查血压")],
        ["ans_id", "question_id", "content"],
    )


def test_plain_webmedqa_and_chineseblue(write_table):
    typed = [(q, a, "是" if label else "否") for q, a, label in ROWS]
    files = [
        write_table("a.csv", ROWS, HEADER),
        write_table("b.csv", typed, ["问题", "答案", "标签"], encoding="gb18030", sep=";"),
        write_table(
            "c.txt",
            [("内科", y, len(q), q, a) for q, a, y in ROWS],
            sep="\t",
            lineterminator="\r\n",
        ),
        write_table("d.tsv", [(y, q, a) for q, a, y in ROWS], sep="\t"),
    ]
    for path in files:
        assert labelled(read(path)) == sorted(ROWS), path.name
    assert set(read(files[2]).items["department"]) == {"内科"}


def test_cmedqa_candidates_and_triples(write_table, texts):
    rows = [("01", 7, 0, 1), ("01", 8, 1, 0), ("02", 8, 0, 1), ("02", 7, 1, 0)]
    candidates = read(write_table("pairs.txt", rows, ["question_id", "ans_id", "cnt", "label"]))
    rows = [("01", 7, 8), ("02", 8, 7), ("01", 7, 8)]
    triples = read(write_table("triples.txt", rows, ["question_id", "pos_ans_id", "neg_ans_id"]))
    assert labelled(candidates) == labelled(triples) == sorted(ROWS)
    assert (
        list(candidates.items["id"])
        == list(triples.items["id"])
        == ["01-7", "01-8", "02-8", "02-7"]
    )
    assert "cnt" not in candidates.items


def test_a_folder_of_zips_fixes_the_splits(write_table, texts, tmp_path):
    write_table("train_candidates.txt", [("01", 7, 8)], ["question_id", "pos_ans_id", "neg_ans_id"])
    write_table(
        "test_candidates.txt",
        [("02", 8, 0, 1), ("02", 7, 1, 0)],
        ["question_id", "ans_id", "cnt", "label"],
    )
    (folder := tmp_path / "zips").mkdir()
    for path in tmp_path.glob("*.*"):
        with zipfile.ZipFile(folder / f"{path.stem}.zip", "w") as archive:
            archive.write(path, path.name)
    imported = read(folder)
    assert labelled(imported) == sorted(ROWS)
    assert list(imported.items["split"] == "test") == [False, False, True, True]


def test_unknown_ids_and_missing_texts_are_named(write_table, texts):
    pairs = write_table(
        "pairs.txt", [("01", 7, 1), ("01", 99, 0)], ["question_id", "ans_id", "label"]
    )
    with pytest.raises(UserError, match=r"pairs\.txt, line 3: there is no answer with the id “99”"):
        read(pairs)
    texts.unlink()
    with pytest.raises(UserError, match=r"no answer\.csv beside it"):
        read(pairs)


def test_a_folder_with_several_tables_of_pairs_is_not_guessed_at(write_table, tmp_path):
    write_table("one.csv", ROWS, HEADER), write_table("two.csv", ROWS, HEADER)
    with pytest.raises(UserError, match=r"one\.csv, two\.csv"):
        read(tmp_path)


def test_pairs_without_labels_stay_unlabelled_and_disagreeing_rows_are_reported(write_table):
    imported = read(write_table("a.csv", [row[:2] for row in ROWS], HEADER[:2]))
    assert (len(imported.items), len(imported.labels)) == (4, 0)
    imported = read(write_table("b.csv", [*ROWS, (*ROWS[0][:2], 0), ROWS[1]], HEADER))
    assert (len(imported.items), len(imported.labels)) == (4, 3)
    assert "disagree: 1" in imported.notes[0]


def test_files_that_each_number_from_one_keep_all_their_rows(write_table):
    train, test = (
        write_table(name, [(at, *row) for at, row in enumerate(rows)], ["id", *HEADER])
        for name, rows in [("a.csv", ROWS[:2]), ("b.csv", ROWS[2:])]
    )
    assert list(read(train, test=test).items["id"]) == ["0", "1", "test-0", "test-1"]


def test_graphs_and_synonyms_with_or_without_headers(write_table):
    pairs, triple, alias = (
        write_table("a.csv", ROWS, HEADER),
        ["感冒", "宜吃", "粥"],
        ["伤风", "感冒"],
    )
    bare = {
        "graph": write_table("g.spo", [triple] * 2, sep="\t"),
        "aliases": write_table("s.txt", [alias], sep="\t"),
    }
    headed = {
        "graph": write_table("g.csv", [triple[::-1]], ["尾实体", "关系", "头实体"]),
        "aliases": write_table("s.csv", [[*alias[::-1], 1]], ["Name", "Alias", "checked"]),
    }
    for options in (bare, headed):
        tables = read(pairs, **options).tables
        assert (tables["graph"].to_numpy().tolist(), tables["aliases"].to_numpy().tolist()) == (
            [triple],
            [alias],
        )


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from("abcdefghijk")), max_size=30))
def test_a_sampled_negative_is_never_a_known_match_or_a_repeat(matches):
    questions, answers = [q for q, _ in matches], [a for _, a in matches]
    sampled = [
        (questions[q], answers[a])
        for q, a in zip(*sample_negatives(questions, answers), strict=True)
    ]
    assert len(set(sampled)) == len(sampled) <= 5 * len(matches)
    assert not set(sampled) & set(matches)


def test_a_file_that_grows_keeps_most_of_its_negatives(write_table):
    rows = [(f"问{at}", f"答{at}", 1) for at in range(210)]
    before, after = (
        set(read(write_table("a.csv", rows[:n], HEADER)).items["id"]) for n in (200, 210)
    )
    assert len(before) == 1200
    assert len(before & after) > 0.9 * len(before)


def test_toyhom_gets_marked_negatives_from_its_own_split(workspace):
    dataset = workspace.import_dataset(
        "qa", next(real_data("qa/toyhom").glob("*.csv")), name="toyhom"
    )
    table = dataset.labelled_items()
    assert table["question"][0].startswith("高血压患者能吃党参吗？我有高血压")
    assert ((table["sampled_negative"] == "yes") == (table["label"] == 0)).all()
    assert table["label"].mean() == pytest.approx(1 / 6, abs=0.01)
    own = table[table["label"] == 1]
    assert set(zip(table["answer"], table["split"], strict=True)) == set(
        zip(own["answer"], own["split"], strict=True)
    )


def test_real_webmedqa_and_epilepsy_files():
    imported = read(real_data("qa/webmedqa/medQA.valid.first120.txt"))
    assert (imported.items["group"].nunique(), (imported.labels["value"] == "match").sum()) == (
        120,
        120,
    )
    folder = real_data("qa/cepilepsyqa")
    imported = read(
        folder / "pairs_train_8000.txt",
        dev=folder / "pairs_dev_1000.txt",
        test=folder / "pairs_test_1000.txt",
    )
    assert imported.items["split"].value_counts().to_dict() == {
        "train": 8000,
        "dev": 1000,
        "test": 1000,
    }


@pytest.mark.parametrize(("size", "matches", "questions"), [(1000, 167, 97), (6000, 1000, 541)])
def test_the_sampling_spans_the_papers_questions(size, matches, questions):
    rows = pd.read_csv(real_data("qa/cmedqa2_ids_only/dev_candidates.zip"))
    drawn = paper_sample(rows.assign(group=rows["question_id"], is_match=rows["label"] == 1), size)
    assert (len(drawn), drawn["is_match"].sum(), drawn["group"].nunique()) == (
        size,
        matches,
        questions,
    )


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "zip"])
def test_export_then_import_keeps_labels_and_corrections(untrained, workspace, tmp_path, suffix):
    untrained.judge("s2", "hard_negative")
    untrained.mark_keyword("s1", "食物")
    untrained.reject_triple(("感冒", "宜吃", "粥"), "s1")
    again = workspace.import_dataset(
        "qa", untrained.export(tmp_path / f"out.{suffix}"), name="again"
    )
    pd.testing.assert_frame_equal(
        again.labelled_items(), untrained.labelled_items(), check_like=True
    )
    assert again.pair("s1") == untrained.pair("s1")
