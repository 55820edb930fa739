"""What a person's corrections do to the trained sample: at once, and after a quick retrain."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from core.kkbert.graph import Triple
from core.kkbert.questions import HARD_NEGATIVE, LABEL, TRIPLE
from medrounds import UserError
from medrounds.labelling import Decision
from medrounds.tasks.qa import mining

PORRIDGE = Triple("感冒", "宜吃", "粥")


def texts(rows):
    return rows[["question", "answer"]].to_numpy().tolist()


def test_the_words_add_up_to_the_score_and_the_strongest_matter_most(trained):
    moves = []
    for pair in texts(trained.find().query("split == 'test' and label == 'match'")[:12]):
        explained = trained.explain(*pair)
        meetings, shares = explained.meetings, explained.shares
        of_words = meetings.met.sum() + sum(map(np.sum, meetings.unmet))
        scored = logit(trained.score([pair])["probability"][0])
        assert of_words + shares["base"] + shares["rivals"] == pytest.approx(scored, abs=0.02)
        words = meetings.words().query("side == 'answer' and not injected")["word"]
        without = trained.score([(pair[0], pair[1].replace(word, "")) for word in words])
        moves.append(scored - logit(without["probability"].to_numpy()))
    assert (
        np.mean([own[0] for own in moves])
        > 4 * np.abs(np.concatenate([m[1:] for m in moves])).mean()
    )


def test_knowledge_and_marked_keywords_count(trained):
    def amount(word):
        words = trained.explain(*trained.texts("s1")).meetings.words()
        return words.query("side == 'question' and word == @word")["amount"].sum()

    before = amount("食物")
    trained.mark_keyword("s1", "食物")
    assert amount("食物") > 1.3 * before > 0
    effects = trained.effects(trained.explain(*trained.texts("s1")))
    assert next(each.change for each in effects if each.part == PORRIDGE) < 0 < amount("粥")


def test_a_judgement_moves_its_training_pair_at_once_and_no_held_out_one(trained):
    held_out = trained.find().query("split == 'test' and label == 'match'")["id"].iloc[0]
    pairs = [trained.texts(item) for item in ("s1", held_out, "s3")]
    before = trained.score(pairs)
    trained.judge("s1", "no_match"), trained.judge(held_out, "no_match")
    after = trained.score(pairs)
    assert (before["match"][0], after["match"][0]) == (True, False)
    assert after[1:].equals(before[1:])
    explained = trained.explain(*pairs[0])
    assert explained.probability == pytest.approx(after["probability"][0], abs=1e-3)
    assert explained.model_probability == pytest.approx(before["probability"][0], abs=1e-3)
    assert {"s1", held_out} & set(trained.find(errors=True)["id"]) == {held_out}
    assert trained.live_answer("s1", "match") == "match", "Review compares people with the model"
    trained.undo(), trained.undo()
    assert trained.score(pairs).equals(before)


def test_the_list_and_the_pane_agree_after_every_kind_of_correction(trained):
    def listed():
        rows = trained.find(text="感冒", limit=30)
        live = [trained.explain(*pair).probability for pair in texts(rows)]
        assert rows["probability"].tolist() == pytest.approx(live, abs=2e-3)
        return rows["probability"].to_numpy()

    before = listed()
    corrections = [
        lambda: trained.mark_keyword("s1", "粥"),
        lambda: trained.reject_triple(PORRIDGE),
        lambda: trained.add_triple(("感冒", "宜喝", "温水")),
        lambda: trained.set_keyword("发烧", False),
        lambda: trained.judge("s1", "hard_negative"),
    ]
    for correct in corrections:
        correct()
        assert np.abs(listed() - before).max() > 2e-3
        trained.undo()
    assert (listed() == before).all()
    trained.reject_triple(PORRIDGE)
    errors = trained.find(errors=True)
    assert (trained.score(texts(errors))["match"].to_numpy() != (errors["label"] == "match")).all()


def test_confusions_stay_unlabelled_in_their_split(trained):
    stored = trained.find()
    queue = trained.find("confusions")
    assert len(queue) == mining.PER_QUESTION * mining.REFILLED_QUESTIONS
    assert queue["label"].isna().all() and not queue["id"].isin(stored["id"]).any()
    for side in ("question", "answer"):
        assert set(zip(queue[side], queue["split"], strict=True)) <= set(
            zip(stored[side], stored["split"], strict=True)
        )
    assert (
        queue["probability"].mean() > 3 * stored.query("label == 'no_match'")["probability"].mean()
    )

    for item in queue["id"]:
        trained.judge(item, "hard_negative")
    assert set(trained.find("confusions")["question"]).isdisjoint(queue["question"])
    assert len(trained.find("confusions")) == len(queue), "the queue refills itself"


def test_wrong_confusions_teach_ask_about_other_questions_and_make_a_hard_test(trained):
    asked = trained.find().query("split == 'test' and label == 'match'")[:24]

    def first_tens():
        return pd.concat(
            trained.ask(question).assign(is_own=lambda found, own=own: found["answer"] == own)
            for question, own in texts(asked)
        )

    before, first = first_tens(), trained.models.live().measures[2]
    assert not before["handicap"].any()
    trained.mine(most_questions=40)
    queue = trained.find("confusions")
    trained.record([Decision(item, LABEL, HARD_NEGATIVE) for item in queue["id"]])
    learned = texts(queue.query("split == 'train'"))
    own_scores = trained.score(learned, judged=False)["probability"].mean()
    by_name = {m.metric: m for m in trained.train(quick=True).measures if m.part is None}
    assert trained.score(learned, judged=False)["probability"].mean() < own_scores
    assert by_name["F1"].scores["live"] == first.scores["model"], "they stay out of the usual test"
    held_out = queue.query("split != 'train'")["question"].nunique()
    assert by_name["F1 on judged confusions"].units == held_out
    assert by_name["F1 of the first ten"].gains["live"].value > 0

    after = first_tens()
    wrong, own = (
        [found["match"][found["is_own"] == is_own].sum() for found in (before, after)]
        for is_own in (False, True)
    )
    assert wrong[1] < 0.8 * wrong[0] and own[1] >= 0.8 * own[0]

    # The pane says what the list says, and a person's yes counts against no other answer.
    question, answer = texts(trained.find().query("split == 'train' and label == 'match'"))[0]
    last = trained.ask(question).iloc[-1]
    explained = trained.explain(question, last["answer"]).behind(last["handicap"])
    assert explained.shares["behind"] < 0
    assert sum(explained.shares.values()) == pytest.approx(logit(last["probability"]), abs=0.02)
    trained.judge(trained.add_pair(question, last["answer"]), "match")
    assert trained.compare_answers(question, [answer, last["answer"]])["match"].all()


def test_the_worklist_counts_the_training_pairs_that_a_triple_touches(untrained):
    first = untrained.worklist().iloc[0]
    triple, train = (
        TRIPLE.subject(first["question"]),
        untrained.find(text=first["terms"][1]).query("split == 'train'"),
    )
    touched = [triple in untrained.explain(*pair).triples for pair in texts(train)]
    assert first["pairs"] == sum(touched) and first["example"] in set(train["id"][touched])
    assert untrained.worklist()["pairs"].is_monotonic_decreasing
    untrained.reject_triple(triple)
    assert first["name"] not in set(untrained.worklist()["name"])
    untrained.undo()
    assert untrained.worklist()["name"][0] == first["name"]
    with pytest.raises(UserError, match="Choose from: triples"):
        untrained.worklist("nothing")
    with pytest.raises(UserError, match="no live model"):
        untrained.mine()
