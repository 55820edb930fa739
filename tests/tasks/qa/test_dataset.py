"""The Python API and the commands, on the built-in sample."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

from core.kkbert.calibration import Calibration
from core.kkbert.explain import without
from core.kkbert.graph import Triple
from core.kkbert.interaction import ENCODER
from core.kkbert.settings import Settings
from core.metrics import LIVE, MODEL
from medrounds import Matcher, UserError
from medrounds.background import worker
from medrounds.background.kinds import Scoring
from medrounds.cli import models as commands
from medrounds.cli import opening
from medrounds.jobs import supervisor
from medrounds.labelling import Decision
from medrounds.models.comparison import latest_comparison
from medrounds.store import schema
from pages.tasks.qa import cards
from tests.support import ROOT, cancel_waiting_runs, cli
from training.qa.data import QAData

PORRIDGE = Triple("感冒", "宜吃", "粥")


def test_the_sample_has_200_questions_on_which_its_graph_and_synonyms_fire(untrained):
    matches = untrained.find().query("label == 'match'")
    explained = [untrained.explain(*pair) for pair in matches[["question", "answer"]].to_numpy()]
    assert matches["question"].nunique() >= 200
    assert sum(bool(each.triples) for each in explained) > 120
    assert sum(any(kept.by_alias for kept in each.kept) for each in explained) > 25


def test_without_a_model_there_is_no_score(untrained):
    assert untrained.explain("感冒", "粥").probability is None
    for action in (
        lambda: untrained.score([("感冒", "粥")]),
        lambda: untrained.ask("感冒"),
        lambda: untrained.find("suspect"),
    ):
        with pytest.raises(UserError, match=r"Train (one:|a model first)"):
            action()


def test_each_correction_changes_the_view_at_once_and_can_be_undone(untrained):
    def view():
        return untrained.explain(*untrained.texts("s1"))

    before = view()
    corrections = [
        (lambda: untrained.mark_keyword("s1", "比较"), lambda e: e.keywords["比较"] == "annotator"),
        (lambda: untrained.mark_keyword("s1", "粥", False), lambda e: "粥" not in e.keywords),
        (lambda: untrained.reject_triple(PORRIDGE, "s1"), lambda e: PORRIDGE not in e.triples),
        (lambda: untrained.reject_triple(PORRIDGE), lambda e: "粥" not in e.question),
        (
            lambda: untrained.add_triple(("感冒", "宜喝", "温水")),
            lambda e: "感冒温水" in e.question,
        ),
        (lambda: untrained.set_keyword("发烧", False), lambda e: "发烧" not in e.keywords),
        (lambda: untrained.add_synonym("出汗", "感冒"), lambda e: "出汗发烧粥" in e.answer),
    ]
    for correct, shows in corrections:
        correct()
        assert shows(view())
        untrained.undo()
        assert view().as_dict() == before.as_dict()


def test_wrong_here_leaves_other_pairs_alone(untrained):
    untrained.reject_triple(PORRIDGE, "s1")
    assert untrained.explain("感冒", "粥").triples == [PORRIDGE]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda ds: ds.judge("s1", "maybe"), "not a judgement"),
        (lambda ds: ds.judge("nope", "match"), "no item with the id “nope”"),
        (lambda ds: ds.mark_keyword("s1", "火星"), "in neither"),
        (lambda ds: ds.add_triple(("感冒", "", "粥")), "needs a head, a relation and a tail"),
        (lambda ds: ds.add_synonym("着凉", "感帽"), "head of no triple"),
        (lambda ds: ds.add_synonym("哮喘", "感冒"), "triples of its own"),
        (lambda ds: ds.record([Decision("s1", "keyword:answer:5:900", True)]), "cannot be set"),
        (lambda ds: ds.explain("感" * 30_000, ""), "limit of 20,000"),
        (lambda ds: ds.explain(None, ""), "must be text"),
    ],
)
def test_bad_input_is_named_and_not_logged(untrained, action, message):
    length = untrained.log_length
    with pytest.raises(UserError, match=message):
        action(untrained)
    assert untrained.log_length == length


def test_search_and_filters(untrained):
    assert set(untrained.find(text="甲亢 海鲜")["question"]) == {"甲亢可以吃海鲜吗？"}
    assert list(untrained.find(text="s17")["id"]) == ["s17"]
    assert untrained.find(text="(").empty
    assert untrained.find(department="儿科")["question"].nunique() == 15
    untrained.reject_triple(PORRIDGE), untrained.reject_triple(("感冒", "症状", "发烧"))
    untrained.add_triple(("粥", "类别", "清淡"))
    found, some = untrained.find(has_knowledge=True), untrained.find(limit=300)
    injected = [
        bool(untrained.explain(*pair).triples) for pair in some[["question", "answer"]].to_numpy()
    ]
    assert some["id"].isin(found["id"]).tolist() == injected
    assert 20 < sum(injected) < 200


def test_a_disputed_pair_can_be_found_and_is_not_trained_on(untrained):
    workspace = untrained.workspace
    workspace.people.add("second")
    untrained.members.set_role("second", "annotator")
    untrained.judge("s1", "match")
    workspace.acting_as("second").dataset(untrained.name).judge("s1", "no_match")
    assert list(untrained.find(disputed=True)["id"]) == ["s1"]
    train, _ = QAData(untrained.runs.start("train").job.snapshot).train_and_dev
    assert {"s1", "s3"} & set(train["id"]) == {"s3"}


def test_a_blind_card_shows_nothing_of_the_model(trained):
    [blind], [open_card] = (cards.cards(trained, "match", ["s1"], each) for each in (True, False))
    assert [text for [(text, _)] in blind.lines] == list(trained.texts("s1"))
    assert (blind.note, "%" in open_card.note) == ("", True)
    first = cards.candidates(trained, "match")[::6]
    assert sum(trained.answers_about(item)["match"] == "match" for item in first[:60]) < 25


def test_the_sample_model_beats_its_baselines(trained):
    measures = trained.models.live().measures
    assert [each.metric for each in measures[:6]] == [
        *("Right answer first", "Right answer in ten", "F1", "Accuracy", "Top-1", "MAP")
    ]
    first, _, f1, accuracy, top = (
        {name: s.value for name, s in each.scores.items()} for each in measures[:5]
    )
    assert first[MODEL] > first["TF-IDF"] and "random" in measures[2].note
    assert f1[MODEL] > f1["TF-IDF"] > f1["Always no"] == 0
    assert accuracy["Always no"] == pytest.approx(5 / 6)
    assert top["Always no"] < 0.4, "ties must not fall in file order, where the match comes first"
    assert "儿科" in {each.part for each in measures}


def test_score_explain_and_what_if_agree(trained):
    pair = trained.texts("s1")
    explained, scored = (
        trained.explain(*pair),
        trained.score([pair, (pair[0], trained.texts("s100")[1])]),
    )
    assert list(scored["match"]) == [True, False]
    assert explained.probability == pytest.approx(scored["probability"][0], abs=1e-3)
    assert 1 / (1 + np.exp(-sum(explained.shares.values()))) == pytest.approx(explained.probability)
    effects = trained.effects(explained)
    assert {each.part for each in effects} == {*explained.triples, *explained.keywords}
    assert abs(effects[0].change) >= abs(effects[-1].change) > 0
    for effect in effects:
        tried = trained.explain_pair(without(explained.pair, effect.part))
        assert tried.probability == pytest.approx(effect.probability, abs=1e-3)

    awkward = ["", " ", "Is this English?", "😀𠮷", "ＣＴ [SEP]", "感冒" * 900, "\ud83d"]
    assert (
        trained.score([(q, a) for q in awkward for a in awkward])["probability"].between(0, 1).all()
    )
    for pair in zip(awkward * 2, awkward + awkward[::-1], strict=True):
        assert trained.explain(*pair).probability == pytest.approx(
            trained.score([pair])["probability"][0], abs=2e-3
        )
    assert trained.matcher().attention(trained.explain("", "")).weights.shape == (0, 0)
    assert trained.matcher().attention(explained).weights.sum(1) == pytest.approx(1, abs=1e-4)
    assert trained.score([]).empty


def test_a_typed_question_finds_its_answer_and_a_wrong_one_becomes_a_hard_negative(trained):
    question = "痛风可以喝啤酒吃火锅吗"
    found = trained.ask(question, top=5)
    assert "火锅" in found["answer"][0]
    assert found["probability"].is_monotonic_decreasing
    item = trained.add_pair(question, found["answer"][1])
    trained.judge(item, "hard_negative")
    assert trained.answers_about(item) == {"match": "hard_negative"}
    assert trained.add_pair(question, found["answer"][1]) == item


def test_a_quick_retrain_finds_flipped_labels_and_is_compared_with_the_live_model(
    trained, tmp_path
):
    table = trained.labelled_items()
    flipped = table[table["split"] == "train"].sample(frac=0.1, random_state=0).index
    table.loc[flipped, "label"] = 1 - table.loc[flipped, "label"]
    table.to_csv(path := tmp_path / "flipped.csv", index=False)
    trained.workspace.import_dataset("qa", path, name=trained.name, replace=True)
    version = trained.train(quick=True)
    assert LIVE in version.measures[0].scores
    suspects = trained.find("suspect", limit=40)
    assert suspects["id"].isin(table["id"][flipped]).mean() >= 0.8
    trained.judge(suspects["id"].iloc[0], "match")
    assert suspects["id"].iloc[0] not in set(trained.find("suspect")["id"])
    trained.work_off_backlog()
    doubt = (
        trained.find("uncertain")["probability"] - Calibration.load(version.folder).threshold
    ).abs()
    assert doubt.is_monotonic_increasing
    new = [path for path in version.folder.iterdir() if path.stat().st_nlink == 1]
    assert sum(path.stat().st_size for path in new) < (version.folder / ENCODER).stat().st_size / 3


def test_pairs_that_no_run_has_scored_are_scored_between_runs(trained, write_table):
    rows = [("new", "被蜜蜂蜇了怎么办", "被蜜蜂蜇后先拔出毒刺，再用肥皂水冲洗。", "train")]
    path = write_table("more.csv", rows, ["id", "question", "answer", "split"])
    trained.workspace.import_dataset("qa", path, name=trained.name)
    cancel_waiting_runs(trained.workspace)
    assert (trained.backlog(), "new" in set(trained.find("uncertain")["id"])) == (1, False)
    assert trained.ask("蜜蜂蜇了", top=1)["answer"][0] == rows[0][2]

    def due():
        worker.start_due_jobs(trained.workspace, since=schema.now())
        return Scoring.latest(trained.workspace, str(trained.id))

    assert due()[1].active
    run = trained.runs.start("evaluate")
    assert due() is None, "it gives way to a run"
    trained.runs.cancel(run.id)
    supervisor.supervise(trained.workspace, due()[1].id)
    first = trained.find("uncertain", limit=1).iloc[0]
    assert (trained.backlog(), first["id"]) == (0, "new")
    assert first["probability"] == pytest.approx(
        trained.explain(*rows[0][1:3]).probability, abs=0.01
    )


def test_a_version_keeps_its_segmenter_when_a_better_one_arrives(trained, pkuseg):
    assert Settings.load(trained.models.live().folder).segmenter == "rjieba"
    assert trained.explain("感冒", "粥").segmenter == "rjieba"
    trained.rollback()
    assert trained.explain("感冒", "粥").segmenter.startswith("pkuseg:")


def test_an_exported_model_needs_no_workspace(trained, tmp_path):
    folder, pair = trained.export_model(tmp_path / "model"), trained.texts("s1")
    script = (
        "import runpy, sys; sys.modules.update(sqlalchemy=None, streamlit=None, training=None)\n"
        "folder, *pair = sys.argv[1:]\n"
        "print(runpy.run_path(f'{folder}/example.py')['Matcher'].load(folder).score([pair])[0])"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, folder, *pair], cwd=ROOT, text=True
    )
    assert float(printed.split()[-1]) == pytest.approx(
        Matcher.load(folder).score([pair])[0], abs=1e-3
    )


def test_the_explain_command(untrained):
    pair = "--question", "伤风吃什么", "--answer", "喝粥"
    found = json.loads(
        cli(untrained.workspace.folder, "explain", untrained.name, *pair, "--json").stdout
    )
    assert (found["question"], found["triples"], found["probability"]) == (
        "伤风粥吃什么",
        [list(PORRIDGE)],
        None,
    )
    assert (
        "M           111000 01"
        in cli(untrained.workspace.folder, "explain", untrained.name, *pair).stdout
    )


def test_evaluate_and_promote_give_the_pages_verdict(trained, monkeypatch):
    run = partial(CliRunner().invoke, commands.app, obj=opening)
    where = "--workspace", str(trained.workspace.folder)
    measures = trained.models.live().measures
    said = str(latest_comparison(trained, 1, None).verdict())
    assert "TF-IDF" in said and "Right answer first changed by" in said
    monkeypatch.setattr(type(trained), "evaluate", lambda *_, **__: measures)
    printed = run(["evaluate", trained.name, *where]).stdout
    assert said in printed and "random" in printed
    trained.rollback()
    assert said in run(["promote", trained.name, "1", *where]).stdout
