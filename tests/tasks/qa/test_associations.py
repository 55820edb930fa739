import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from core.kkbert.associations import term_rows
from core.kkbert.explain import explain
from core.kkbert.predictor import Matcher
from core.kkbert.preprocessing import Pair
from training.qa import recipe
from training.qa.associations_fit import FEWEST_MATCHES, fit_associations

TOPICS = {"头晕": "血压", "咳嗽": "胸片", "口渴": "尿糖", "腹泻": "补液", "皮疹": "过敏"}
FILLERS = list("的一是在不了有和人这中大为上个我以要他时来用们生到作地于出就分对成会可")


def matches(count, seed=0):
    """A question and its answer share a topic, and none of its characters."""
    random, topics = np.random.default_rng(seed), list(TOPICS.items())
    rows = [
        [f"{word}，{''.join(random.choice(FILLERS, 8))}" for word in topics[at % len(topics)]]
        for at in range(count)
    ]
    return pd.DataFrame(rows, columns=["question", "answer"])


def test_words_that_come_together_tell_new_matches_from_other_pairs():
    learned, new = fit_associations(matches(FEWEST_MATCHES)), matches(50, seed=1)
    right = learned.likeness(new["question"], new["answer"])
    assert right.min() > learned.likeness(new["question"], np.roll(new["answer"], 1)).max()
    assert learned.likeness(["", "unknown"], ["血压", "血压"]).tolist() == [0, 0]


def test_too_few_matches_give_no_evidence():
    few = matches(FEWEST_MATCHES - 1)
    assert not fit_associations(few).likeness(few["question"], few["answer"]).any()


def test_a_term_of_fewer_than_five_texts_leaves_no_trace():
    rows = matches(FEWEST_MATCHES)
    rows.loc[:3, "question"] += "，罕"
    rows.loc[:4, "question"] += "，常"
    terms = fit_associations(rows).tables["0/terms"]
    assert np.isin(term_rows(["罕", "常"]).indices, terms).tolist() == [False, True]


def test_a_saved_model_shows_them_by_word_and_they_add_up(workspace, write_table, tiny_bert):
    rows = matches(2 * FEWEST_MATCHES).assign(label=1)
    pairs = write_table("pairs.csv", rows.to_numpy(), list(rows))
    dataset = workspace.import_dataset("qa", pairs, name="topics")
    job = dataset.runs.start("train", options={"backbone": tiny_bert, "epochs": 1}).job
    job.model_folder.mkdir()
    recipe.train(job, job.model_folder)

    matcher, pair = Matcher.load(job.model_folder), Pair("头晕，我要", "血压，可以")
    explained = explain(pair, matcher.preprocessor, matcher)
    meetings, shares = explained.meetings, explained.shares
    assert shares["associations"] > 1
    assert meetings.table(1)[["question", "answer"]].to_numpy().tolist() == [["头晕", "血压"]]
    of_words = meetings.met.sum() + sum(map(np.sum, meetings.unmet))
    scored = logit(matcher.score([pair])[0])
    assert of_words + shares["base"] + shares["rivals"] == pytest.approx(scored, abs=0.02)
