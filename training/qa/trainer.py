"""The steps from training pairs to a calibrated model."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.numpy import load_file, save_file
from scipy.special import logit

from core.common.distributed import own_share
from core.common.language import tr_noop
from core.common.weights import load_weights
from core.kkbert.backbone import FrozenLayers
from core.kkbert.calibration import Calibration
from core.kkbert.corrections import CorrectionMemory
from core.kkbert.evidence import EvidenceModel
from core.kkbert.injection import SIDES
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.keys import pair_keys
from core.kkbert.pieces import collate, to_pieces
from core.kkbert.predictions import merged
from core.kkbert.predictor import Matcher, fill_caches, new_network
from core.kkbert.preprocessing import PreparedPair, Preprocessor
from core.kkbert.settings import Settings
from training.job import Job
from training.loop import Phase, fit
from training.qa.data import QAData, sample_by_question, texts_of
from training.qa.evidence_fit import fit_evidence
from training.qa.objective import Examples, Objective, pair_weights

FEATURES = "features.safetensors"
MOST_COUNTED_PAIRS = 8000
PAIRS_AT_ONCE = 50_000
# How far past the threshold, in log-odds, a pair that people judged should come out.
MARGIN = 1.5
# A quick retrain of a set with more texts than this keeps the live model's known matches, and
# the features of its pairs, provided that they are nearly all of this run's.
QUICK_TEXTS, QUICK_KNOWN_SHARE = 4000, 0.8
QUICK_DEV_PAIRS, QUICK_REHEARSED_PAIRS = 1000, 4000


class Trainer:
    """Fits the evidence model, then the network, then the calibration and the corrections.

    With a `parent` model's folder, it keeps that model's word statistics and starts from its
    network.
    """

    def __init__(self, job: Job, data: QAData, settings: Settings, parent: Path | None) -> None:
        self.job, self.data, self.settings, self.parent = job, data, settings, parent
        self.train, dev = data.train_and_dev
        self.dev = sample_by_question(dev, QUICK_DEV_PAIRS) if job.request.quick else dev
        self.labels = self.train["label"].to_numpy()
        self.weights = pair_weights(self.train, settings)
        torch.manual_seed(job.request.seed)
        self._known = self._parents_features()
        self.matcher = self._untrained()

    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """Train `matcher`. Return the log-odds of the training pairs, out of fold, and of `dev`."""
        matcher, settings, dev = self.matcher, self.settings, self.dev
        with matcher.large_caches():
            features = self._features(
                pd.concat([self.train, dev] if settings.evidence else [self.train])
            )
            own, held_out = np.split(features, [len(self.train)])
            out_of_fold = fit_evidence(
                matcher.evidence, own, self.labels, self.weights, self.train["draw"]
            )
            is_match = dev["label"].to_numpy() == 1
            dev_offsets = matcher.evidence.shares(held_out).sum(1) if settings.evidence else 0

            def dev_log_odds() -> np.ndarray:
                stage = tr_noop("Scoring held-out pairs")
                return dev_offsets + self._map_pairs(dev, matcher.network_log_odds, stage)

            def likelihood() -> float:
                signs = np.where(is_match, -1, 1)
                return math.exp(-np.logaddexp(0, signs * dev_log_odds()).mean())

            offsets = out_of_fold if settings.evidence else np.zeros(len(own))
            self._fit_network(offsets, likelihood if len(dev) and not self.parent else None)
            calibration = Calibration.fit(found := dev_log_odds(), is_match)
            matcher.calibration = calibration.model_copy(update={"presumed": self.data.presumed})
            if settings.evidence:
                self._fit_corrections(own)
        return out_of_fold, found

    def save(self, folder: Path) -> None:
        """Write the model, and the pairs' features so that a quick retrain can use them again."""
        self.matcher.save(folder)
        rows = {"keys": self._known.index.to_numpy(), "features": self._known.to_numpy()}
        save_file({name: np.ascontiguousarray(rows[name]) for name in rows}, folder / FEATURES)

    def _parents_features(self) -> pd.DataFrame:
        if (
            self.parent
            and self.settings.has_same_features(Settings.load(self.parent))
            and len(texts_of(self.train[:PAIRS_AT_ONCE])) > QUICK_TEXTS
        ):
            stored = load_file(self.parent / FEATURES)
            known = pd.DataFrame(stored["features"], stored["keys"])
            if np.isin(pair_keys(self.train), known.index).mean() >= QUICK_KNOWN_SHARE:
                return known
        return pd.DataFrame()

    def _untrained(self) -> Matcher:
        job, settings, parent = self.job, self.settings, self.parent
        statistics = WordStatistics.load(parent) if parent else WordStatistics()
        preprocessor = Preprocessor(settings, self.data.knowledge, statistics)
        frozen = FrozenLayers(settings)
        network, layers = new_network(settings), frozen if settings.trained_layers else None
        if parent:
            network.load_state_dict(load_weights(parent))
            if len(self._known):
                return Matcher(preprocessor, frozen, EvidenceModel.load(parent, layers), network)

        counted = texts_of(sample_by_question(self.train, MOST_COUNTED_PAIRS))
        matches = self.train[self.train["label"] == 1].sample(frac=1, random_state=job.request.seed)
        matches = matches.sort_values("corrected", ascending=False, kind="stable")
        matches = matches[: settings.precedents]
        fill_caches(
            preprocessor, frozen, [*counted, *texts_of(matches)], job.request.cache, job.progress
        )
        with preprocessor.text_cache.enlarged(len(counted)):
            texts = preprocessor.texts(counted)
            sides = [preprocessor.texts(matches[side].tolist()) for side in ("question", "answer")]
        if not parent and settings.keywords != "none":
            job.progress(tr_noop("Counting words and topics"), 0, 1)
            topics = settings.topics if settings.keywords == "ckpe" else 0
            words = [text.words for text in texts]
            preprocessor.statistics = WordStatistics.fit(words, topics, job.request.seed)
        job.progress(tr_noop("Comparing the known matches"), 0, 1)
        return Matcher(
            preprocessor, frozen, EvidenceModel.from_matches(texts, sides, layers), network
        )

    def _features(self, rows: pd.DataFrame) -> np.ndarray:
        def compute(prepared_pairs: list[PreparedPair]) -> np.ndarray:
            # Kept like the texts, so that a run that resumes gives the network the same states.
            self._fill_caches(
                sorted({triple.tail for each in prepared_pairs for triple in each.triples})
            )
            return self.matcher.evidence.features(prepared_pairs)

        keys, is_plain = pair_keys(rows), self.data.has_no_corrections(rows)
        places = self._known.index.get_indexer(keys)
        is_new, stage = (places < 0) | ~is_plain, tr_noop("Weighing the evidence")
        new = self._map_pairs(rows[is_new], compute, stage)
        features = np.empty((len(rows), self._known.shape[1] or new.shape[1]), np.float32)
        if is_new.any():
            features[is_new] = new
        if not is_new.all():
            features[~is_new] = self._known.to_numpy()[places[~is_new]]
        self._known = merged(pd.DataFrame(features[is_plain], keys[is_plain]), self._known)
        return features

    def _map_pairs(
        self, rows: pd.DataFrame, compute: Callable[[list[PreparedPair]], np.ndarray], stage: str
    ) -> np.ndarray:
        parts = []
        for start in range(0, len(rows), PAIRS_AT_ONCE):
            own = rows[start : start + PAIRS_AT_ONCE]
            self._fill_caches(texts_of(own))
            parts.append(
                self.matcher.map_pairs(self.data.corrected(own), compute, stage, self.job.progress)
            )
        return np.concatenate(parts) if parts else np.zeros(0)

    def _fill_caches(self, texts: list[str]) -> None:
        matcher = self.matcher
        fill_caches(
            matcher.preprocessor, matcher.frozen, texts, self.job.request.cache, self.job.progress
        )

    def _fit_corrections(self, features: np.ndarray) -> None:
        matcher, line = self.matcher, self.matcher.calibration
        judged = np.flatnonzero(self.train["judged"] | self.train["hard"])
        if len(rows := judged[-self.settings.precedents :]):
            own, signs = self.train.iloc[rows], 2 * self.labels[rows] - 1
            found = self._map_pairs(
                own, matcher.network_log_odds, tr_noop("Learning the corrections")
            )
            found += matcher.evidence.shares(features[rows]).sum(1)
            wanted = (logit(line.threshold) + signs * MARGIN - line.intercept) / line.slope
            shortfalls = signs * np.maximum(signs * (wanted - found), 0)
            pairs = own[list(SIDES)].to_numpy().tolist()
            matcher.corrections = CorrectionMemory.fit(
                matcher.evidence.vectorizer, pairs, shortfalls
            )

    def _fit_network(self, offsets: np.ndarray, validate: Callable[[], float] | None) -> None:
        settings, train, matcher = self.settings, self.train, self.matcher
        size, steps = settings.batch_size, math.ceil(len(train) / settings.batch_size)
        phase = Phase(tr_noop("Learning to match"), settings.epochs, steps, settings.learning_rate)
        if is_quick := self.job.request.quick:
            steps = min(steps, settings.quick_steps)
            phase = Phase(tr_noop("Learning the corrections"), 1, steps, settings.learning_rate)

        def order(random: np.random.Generator) -> np.ndarray:
            if not is_quick:
                return random.permutation(len(train))
            # Up to half are corrections; the rest keeps the model from forgetting.
            corrected = np.flatnonzero(train["corrected"] | train["hard"])
            repeated = random.permutation(np.tile(corrected, 4))[: steps * size // 2]
            rehearsed = random.permutation(sample_by_question(train, QUICK_REHEARSED_PAIRS).index)
            return random.permutation(np.concatenate([repeated, rehearsed])[: steps * size])

        def batches(random: np.random.Generator) -> Iterator[Examples]:
            epoch = order(random)
            if is_quick:
                self._fill_caches(texts_of(train.iloc[epoch]))
            for start in range(0, len(epoch), size):
                rows = own_share(epoch[start : start + size])
                prepared_pairs = list(
                    map(matcher.preprocessor.prepare, self.data.corrected(train.iloc[rows]))
                )
                batch = collate(
                    prepared_pairs, to_pieces(prepared_pairs, settings, matcher.frozen), settings
                )
                columns = (offsets, self.labels, self.weights)
                yield Examples(
                    batch, *(torch.tensor(c[rows], dtype=torch.float32) for c in columns)
                )

        fit(self.job, phase, Objective(matcher.network), batches, validate=validate)
