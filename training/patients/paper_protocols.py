"""The paper's own evaluations: progression by SVM, zero-shot, linear probe, sentence similarity."""

from collections.abc import Iterator, Sequence

import numpy as np

from core.common.language import tr_noop
from core.medst import lexicon, questions
from core.medst.visits import Progression
from core.metrics import MODEL, Measure, auroc_rows, compare_with_parts, mean_auroc
from training.patients import baselines, statistics
from training.patients.baselines import CHANCE, FROZEN_PROBE
from training.patients.held_out_set import HeldOutSet
from training.patients.outputs import ModelOutputs, truth

PROBES = {
    0.01: tr_noop("Linear probe on 1% of the labels, mean AUROC"),
    0.1: tr_noop("Linear probe on 10% of the labels, mean AUROC"),
    1.0: tr_noop("Linear probe on 100% of the labels, mean AUROC"),
}
FEWEST_SENTENCE_PAIRS = 20


def svm_changes(test_set: HeldOutSet, labels: Sequence[Progression], stated: bool) -> np.ndarray:
    """Predict each label's change with the paper's linear SVM, fitted on the training patients."""
    vectors = {
        visit.main.id: vector
        for visits, outputs in (
            (test_set.visits, test_set.frontal),
            (test_set.training, test_set.trained_on),
        )
        for visit, vector in zip(visits, outputs[MODEL].vectors, strict=True)
    }

    def joined(own: Sequence[Progression]) -> np.ndarray:
        return np.array([np.r_[vectors[p.current.main.id], vectors[p.prior.main.id]] for p in own])

    known = [
        p
        for p in test_set.data.progressions("train")
        if p.stated == stated and {p.prior.main.id, p.current.main.id} <= vectors.keys()
    ]
    said = np.zeros(len(labels), int)
    for finding in {label.finding for label in labels}:
        own = [p for p in known if p.finding == finding]
        changes = np.array([questions.CHANGES.index(p.change) for p in own])
        rows = [at for at, label in enumerate(labels) if label.finding == finding]
        said[rows] = baselines.svm_changes(
            joined(own), changes, joined([labels[at] for at in rows])
        )
    return said


def zero_shot(test_set: HeldOutSet) -> Iterator[Measure]:
    """Classify findings by comparing the frontal image's vector with affirming and denying prompts."""
    if not test_set.names:
        return

    def margins(outputs: ModelOutputs) -> np.ndarray:
        def prompts(templates: list[str], name: str) -> np.ndarray:
            total = np.sum([outputs.model.report(t.format(name))[0] for t in templates], 0)
            return total / np.linalg.norm(total)

        ways = [prompts(lexicon.AFFIRMING, n) - prompts(lexicon.DENYING, n) for n in test_set.names]
        return outputs.vectors @ np.stack(ways, 1)

    scores = {system: margins(own) for system, own in test_set.frontal.items()}
    rows = {
        s: auroc_rows(own, test_set.truth)
        for s, own in (scores | {CHANCE: 0 * scores[MODEL]}).items()
    }
    yield test_set.by_visit(tr_noop("Zero-shot, mean AUROC"), rows, mean_auroc)
    for metric, statistic, constant, answer in (
        (tr_noop("Zero-shot, accuracy"), statistics.mean_accuracy, tr_noop("Always absent"), -1),
        (tr_noop("Zero-shot, mean F1"), statistics.mean_f1, tr_noop("Always present"), 1),
    ):
        systems = scores | {constant: np.full(test_set.truth.shape, answer)}
        decided = {s: np.stack([own > 0, test_set.truth], 2) for s, own in systems.items()}
        yield test_set.by_visit(metric, decided, statistic)


def linear_probe(test_set: HeldOutSet) -> Iterator[Measure]:
    """Fit a linear probe on the class token, with 1%, 10% and all of the training patients."""
    if not test_set.names:
        return
    width = test_set.backbone_features[0].shape[1] // 3
    features = {
        s: (test_set.trained_on[s].class_tokens, test_set.frontal[s].class_tokens)
        for s in test_set.outputs
    }
    features[FROZEN_PROBE] = (
        test_set.backbone_features[0][:, :width],
        test_set.backbone_features[1][:, :width],
    )
    said, patients = (
        truth(test_set.training, test_set.names),
        [visit.patient for visit in test_set.training],
    )
    shuffled = np.random.default_rng(0).permutation(sorted(set(patients)))
    for share, metric in PROBES.items():
        rows = np.isin(patients, shuffled[: max(2, round(share * len(shuffled)))])
        ranks = {
            system: auroc_rows(baselines.probe(known[rows], said[rows], asked), test_set.truth)
            for system, (known, asked) in features.items()
        }
        yield test_set.by_visit(metric, ranks, mean_auroc)


def sentence_similarity(test_set: HeldOutSet) -> Iterator[Measure]:
    """Tell paraphrases from contradictions by cosine, if the data set has enough sentence pairs."""
    pairs = test_set.job.snapshot.table("sentence_pairs")
    if pairs is None or len(pairs) < FEWEST_SENTENCE_PAIRS:
        return
    texts = pairs[["sentence_1", "sentence_2"]].to_numpy()
    similarity = {
        system: np.array([own.model.report(a)[0] @ own.model.report(b)[0] for a, b in texts])
        for system, own in test_set.outputs.items()
    }
    bags = [(set(lexicon.words(a)), set(lexicon.words(b))) for a, b in texts]
    similarity[tr_noop("Word overlap")] = np.array(
        [len(a & b) / max(1, len(a | b)) for a, b in bags]
    )
    same = (pairs["category"] == "paraphrase").to_numpy()
    right = {s: statistics.right_at_fair_threshold(own, same) for s, own in similarity.items()}
    metric = tr_noop("Temporal sentence similarity, accuracy")
    subsets = pairs["subset_name"].tolist() if "subset_name" in pairs else None
    yield from compare_with_parts(metric, right, subsets, unit=tr_noop("sentence pairs"))
