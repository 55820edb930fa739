"""A KK-BERT version without its known matches, its corrected pairs and its rare words."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.kkbert.calibration import Calibration
from core.kkbert.evidence import EvidenceModel
from core.kkbert.known_matches import StoredMatches
from core.kkbert.match_statistics import MatchStatistics
from core.kkbert.predictor import Matcher
from core.kkbert.text import fold
from core.metrics import LIVE, MODEL, Measure
from training.export import FEWEST_TEXTS, Exported, Source
from training.qa.data import QAData, sample_by_question, texts_of
from training.qa.evaluation import SystemScores, baselines, measures, unlearned_test
from training.qa.evidence_fit import fit_evidence
from training.qa.objective import pair_weights
from training.qa.trainer import MOST_COUNTED_PAIRS

DEV_PAIRS, TESTED_PAIRS = 2000, 3000


def export(source: Source, output: Path) -> Exported:
    """Write a model that has totals in place of single texts, and score it beside the version.

    Its features differ from the version's, so the evidence model is fitted and calibrated again.
    """
    matcher = Matcher.load(source.model, source.cache)
    data = QAData(source.snapshot, matcher.settings.training_pairs)
    train, dev = data.train_and_dev
    counted = sample_by_question(train, MOST_COUNTED_PAIRS)
    _remove_single_texts(matcher, texts_of(counted))
    if matcher.settings.evidence:
        _refit_evidence(matcher, data, pd.concat([counted, train[train["corrected"]]]), source)
        _recalibrate(matcher, data, sample_by_question(dev, DEV_PAIRS), source)
    matcher.save(output)
    holds = [
        tr("The settings, the network's weights, the evidence's weights and the calibration."),
        tr(
            "Counts and averages of the words, characters and pairs of characters that at least "
            "{fewest} training texts use, and the mean and covariance of the texts' vectors.",
            fewest=FEWEST_TEXTS,
        ),
        tr("The knowledge graph, synonyms and keywords, whole, with people's edits to them."),
        tr(
            "It holds no known match and no corrected pair, so it answers differently from the "
            "version in the workspace, and may get a corrected pair wrong."
        ),
    ]
    reveals = [tr("The counts show which words are common in the data.")]
    return Exported(holds, reveals, _scores(source, data, output))


def _remove_single_texts(matcher: Matcher, texts: list[str]) -> None:
    distinct = list({fold(text): text for text in texts}.values())
    if len(distinct) < FEWEST_TEXTS:
        raise UserError(
            tr(
                "This version learned from fewer than {fewest} texts, and an export would give "
                "them away. Train it on more.",
                fewest=FEWEST_TEXTS,
            )
        )
    preprocessor, old = matcher.preprocessor, matcher.evidence
    users = Counter(
        w for text in preprocessor.texts(distinct) for w in {x.text for x in text.words}
    )
    preprocessor.statistics = preprocessor.statistics.only(
        {w for w in users if users[w] >= FEWEST_TEXTS}
    )
    assert isinstance(old.known_matches, StoredMatches)
    statistics = MatchStatistics.of(old.known_matches, FEWEST_TEXTS)
    matcher.evidence = EvidenceModel(
        old.vectorizer.without_rare(FEWEST_TEXTS), statistics, old.frozen
    )
    matcher.corrections = None


def _refit_evidence(matcher: Matcher, data: QAData, rows: pd.DataFrame, source: Source) -> None:
    rows, evidence = rows[~rows.index.duplicated()], matcher.evidence
    stage = tr_noop("Weighing the evidence")
    features = matcher.map_pairs(data.corrected(rows), evidence.features, stage, source.progress)
    weights = pair_weights(rows, matcher.settings)
    fit_evidence(evidence, features, rows["label"].to_numpy(), weights, rows["draw"])


def _recalibrate(matcher: Matcher, data: QAData, dev: pd.DataFrame, source: Source) -> None:
    log_odds, stage = np.zeros(0), tr_noop("Scoring held-out pairs")
    if len(dev):
        log_odds = matcher.map_pairs(
            data.corrected(dev), matcher.shares, stage, source.progress
        ).sum(1)
    calibration = Calibration.fit(log_odds, dev["label"].to_numpy() == 1)
    matcher.calibration = calibration.model_copy(update={"presumed": data.presumed})


def _scores(source: Source, data: QAData, output: Path) -> list[Measure]:
    """Of the model as it loads from the files that were written."""
    test, _ = unlearned_test(data, TESTED_PAIRS, {LIVE: source.model})
    if test.empty:
        return []
    pairs, systems = list(zip(test["question"], test["answer"], strict=True)), {}
    for system, folder in {MODEL: output, LIVE: source.model}.items():
        matcher = Matcher.load(folder, source.cache)
        scores = matcher.score(pairs, source.progress)
        systems[system] = SystemScores(scores, matcher.calibration.threshold)
    return measures(test, systems | baselines(data.train_and_dev[0], test))
