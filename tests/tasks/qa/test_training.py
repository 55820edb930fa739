"""The recipe, in this process and mostly on a tiny backbone."""

import numpy as np
import pytest
from safetensors.torch import load_file
from scipy.special import expit

from core.common.errors import UserError
from core.common.weights import WEIGHTS
from core.formats.qa.reader import read_qa
from core.formats.reading import Reading
from core.kkbert.calibration import Calibration
from core.kkbert.interaction import ENCODER
from core.kkbert.predictor import Matcher
from core.kkbert.preprocessing import Pair
from core.kkbert.settings import VARIANTS
from medrounds.tasks.qa import sample
from tests.team.people import frozen
from training.qa import recipe
from training.qa.data import QAData
from training.qa.paper_table import paper_table
from training.qa.strictness import PRIOR_FAIR_REPLIES, share_wrong


@pytest.fixture
def rows(tmp_path):
    """Twenty-five of the sample's pairs, which all match."""
    lines = [line for line in sample.SOURCE.read_text("utf-8").splitlines() if " | " in line]
    return [(f"s{at}", *line.split(" | "), 1) for at, line in enumerate(lines[:25], 1)]


@pytest.fixture
def small(workspace, write_table, rows):
    pairs = write_table("pairs.csv", rows, ["id", "question", "answer", "label"])
    graph = write_table("graph.spo", [("感冒", "宜吃", "粥"), ("感冒", "症状", "发烧")], sep="\t")
    return workspace.import_dataset("qa", pairs, name="small", graph=graph)


@pytest.fixture
def train(tiny_bert):
    def run(dataset, profile="compact", **options):
        options = {"backbone": tiny_bert, "epochs": 1} | options
        job = dataset.runs.start("train", profile=profile, options=options).job
        job.model_folder.mkdir()
        recipe.train(job, job.model_folder)
        return job

    return run


def weights(job):
    files = [load_file(job.model_folder / name) for name in (WEIGHTS, ENCODER)]
    return np.concatenate([each.ravel() for file in files for each in file.values()])


def test_each_kind_of_correction_changes_what_is_trained(small, train):
    assert small.trains_on("s1")
    wrong = small.find().query("label == 'no_match' and split == 'train'")["id"].iloc[0]
    before = weights(train(small))
    assert np.array_equal(before, weights(train(small))), (
        "the same snapshot must give the same weights"
    )
    corrections = {
        "no match": lambda: small.judge("s1", "no_match"),
        "match": lambda: small.judge(wrong, "match"),
        "hard negative": lambda: small.judge(wrong, "hard_negative"),
        "keyword": lambda: small.mark_keyword("s1", "比较"),
        "wrong here": lambda: small.reject_triple(("感冒", "宜吃", "粥"), "s1"),
        "wrong everywhere": lambda: small.reject_triple(("感冒", "宜吃", "粥")),
        "new triple": lambda: small.add_triple(("感冒", "宜喝", "温水")),
        "no keyword anywhere": lambda: small.set_keyword("发烧", False),
        "synonym": lambda: small.add_synonym("出汗", "感冒"),
    }
    for kind, correct in corrections.items():
        correct()
        # With a weight of 1, only what the correction says can make a difference.
        assert not np.array_equal(before, weights(train(small, correction_weight=1))), kind
        small.undo()


def test_a_large_set_is_sampled_by_question_and_keeps_every_correction(untrained):
    def sample(most):
        data = QAData(untrained.runs.start("train").job.snapshot, most)
        return set(data.train_and_dev[0]["id"]), data.left_out, data.train_and_dev[0]

    (everything, none, _), (few, left_out, rows), (more, *_) = map(sample, (10**6, 60, 120))
    assert (len(few), left_out, none) == (60, len(everything) - 60, 0)
    assert few < more < everything
    assert rows["question"].nunique() <= 11
    untrained.judge(corrected := min(everything - more), "match")
    assert sample(60)[0] == few | {corrected}


def test_unjudged_confusions_are_never_presumed_to_match(workspace, write_table, rows):
    table = [(*row[:3], "", "train") for row in rows] + [
        ("c", rows[0][1], rows[1][2], "yes", "train")
    ]
    pairs = write_table("pairs.csv", table, ["id", "question", "answer", "confusion", "split"])
    dataset = workspace.import_dataset("qa", pairs, name="bare")
    assert "c" not in set(QAData(dataset.runs.start("train").job.snapshot).train_and_dev[0]["id"])
    dataset.judge("c", "match")
    train = QAData(dataset.runs.start("train").job.snapshot).train_and_dev[0]
    assert (train["label"] == 1).sum() == len(table), "one fair reply does not end the presumption"


def test_wrong_confusions_make_ask_stricter_and_fair_ones_milder(small, train):
    job = train(small)
    matcher = Matcher.load(job.model_folder)

    def share():
        return share_wrong(job, matcher, QAData(frozen(small)).train_and_dev[0])

    others = small.find().query("label == 'no_match' and split == 'train'")["id"][:10]
    assert share() == matcher.calibration.strictness == 0
    for item in others[:5]:
        small.judge(item, "hard_negative")
    assert share() == 5 / (5 + PRIOR_FAIR_REPLIES)
    for item in others[5:]:
        small.judge(item, "match")
    assert share() == 5 / (10 + PRIOR_FAIR_REPLIES)


def test_test_labels_do_not_reach_the_model(small, train):
    before = train(small)
    for item in small.find().query("split == 'test'")["id"]:
        small.judge(item, "match")
    after = train(small)
    assert np.array_equal(weights(before), weights(after))
    assert Calibration.load(before.model_folder) == Calibration.load(after.model_folder)


def test_a_question_in_the_test_file_is_not_learned_from_the_training_file(
    workspace, write_table, rows
):
    columns = ["id", "question", "answer", "label"]
    test = write_table("test.csv", [("t", rows[0][1], "别的回答", 0)], columns)
    dataset = workspace.import_dataset(
        "qa", write_table("a.csv", rows, columns), name="a", test=test
    )
    for part in QAData(dataset.runs.start("train").job.snapshot).train_and_dev:
        assert rows[0][1] not in set(part["question"])


def test_with_no_graph_and_only_reference_labels_pairs_are_presumed_to_match(
    workspace, write_table, rows, train
):
    pairs = write_table("pairs.csv", rows, ["id", "question", "answer", "label"])
    dataset = workspace.import_dataset("qa", pairs, name="bare", reference=True)
    assert dataset.labels().empty
    job = train(dataset)
    assert Calibration.load(job.model_folder).presumed
    assert "F1" in {each.metric for each in recipe.evaluate(job, job.model_folder)}


def test_too_little_to_learn_from_is_said(workspace, write_table, train):
    pairs = write_table("one.csv", [("感冒", "粥", 1)], ["question", "answer", "label"])
    with pytest.raises(UserError, match="too little to learn from"):
        train(workspace.import_dataset("qa", pairs, name="one"))


def test_the_paper_profile_trains_bert_base_chinese(workspace, write_table, rows, train):
    table = [(q[:8], a[:8], 1, "train") for _, q, a, _ in rows[:4]]
    pairs = write_table("few.csv", table, ["question", "answer", "label", "split"])
    dataset = workspace.import_dataset("qa", pairs, name="few")
    job = train(dataset, "paper", backbone="google-bert/bert-base-chinese")
    matcher = Matcher.load(job.model_folder)
    assert (len(matcher.network.layers), matcher.network.head.in_features) == (12, 5 * 768)
    shares, meetings = matcher.split(matcher.preprocessor.prepare(Pair(*table[0][:2])))
    assert expit(sum(shares.values())) == pytest.approx(matcher.score([table[0][:2]])[0], abs=1e-3)
    assert meetings is None


def test_the_papers_table_runs_every_variant(tmp_path, tiny_bert):
    path, options = sample.write(tmp_path)
    imported = Reading().run(read_qa, path, **options)
    settings = {"backbone": tiny_bert, "epochs": 1, "topics": 3}
    rows = list(
        paper_table(
            imported, tmp_path, tmp_path, size=108, profile="paper", runs=1, options=settings
        )
    )
    assert [row["variant"] for row in rows] == ["TF-IDF", "Always no", *VARIANTS]
    assert all((row["train_pairs"], row["test_pairs"]) == (96, 12) for row in rows)
    assert all(row["train_seconds"] > 0 and 0 <= row["F1"] <= 100 for row in rows[2:])


def test_calibration_recovers_true_probabilities_and_a_threshold_near_the_best():
    random = np.random.default_rng(0)
    true_log_odds = random.normal(-2.5, 2.5, 20_000)
    is_match = random.random(len(true_log_odds)) < 1 / (1 + np.exp(-true_log_odds))
    overconfident = 3 * true_log_odds + 2
    calibration = Calibration.fit(overconfident, is_match)
    probability = calibration.probability(overconfident)
    assert np.abs(probability - 1 / (1 + np.exp(-true_log_odds))).max() < 0.03

    def f1(threshold):
        return (
            2
            * (is_match & (probability >= threshold)).sum()
            / (is_match.sum() + (probability >= threshold).sum())
        )

    assert f1(calibration.threshold) > max(map(f1, np.linspace(0.05, 0.95, 19))) - 0.005
