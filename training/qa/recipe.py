"""From a snapshot of pairs and corrections to a KK-BERT model and its predictions."""

from pathlib import Path

import numpy as np
import pandas as pd

from core.kkbert import predictions
from core.kkbert.backbone import FrozenLayers
from core.kkbert.calibration import Calibration
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.keys import pair_keys
from core.kkbert.predictor import fill_caches
from core.kkbert.preprocessing import Preprocessor
from core.kkbert.segmenter import segmenter_name
from core.kkbert.settings import PROFILES, Settings
from training.job import Job
from training.qa.data import QAData, data_of, sample_by_question, texts_of
from training.qa.evaluation import evaluate, most_tested, score_pairs
from training.qa.trainer import Trainer

__all__ = ["evaluate", "prepare", "train"]

PREPARED_PAIRS = 10_000
OTHER_PAIRS, QUICK_OTHER_PAIRS = 15_000, 500


def prepare(job: Job) -> None:
    """Fill the cache after an import: the frozen states and word cuts of a sample of the texts."""
    data, settings = QAData(job.snapshot), job.settings(PROFILES)
    preprocessor = Preprocessor(settings, data.knowledge, WordStatistics())
    texts = texts_of(data.with_texts(sample_by_question(data.pairs, PREPARED_PAIRS)))
    fill_caches(preprocessor, FrozenLayers(settings), texts, job.request.cache, job.progress)


def with_segmenter(settings: Settings) -> Settings:
    """The settings with the segmenter's full name, so that the model records which one it used."""
    return settings.model_copy(update={"segmenter": segmenter_name(settings.segmenter)})


def train(job: Job, output: Path) -> None:
    """Train a model, and write it to `output` with its predictions for the data set's pairs."""
    settings = with_segmenter(job.settings(PROFILES))
    data = data_of(job.snapshot, settings.training_pairs)
    trainer = Trainer(job, data, settings, job.parent(settings))
    (out_of_fold, held_out), matcher = trainer.run(), trainer.matcher
    trainer.save(output)
    predictions.Coverage(learned=len(trainer.train), left_out=data.left_out).save(output)

    # They come from the evidence, so the calibration fits them only if it is part of the score.
    line = matcher.calibration if settings.evidence else Calibration()
    learned = pair_keys(trainer.train), line.probability(out_of_fold)
    known = predictions.merged(
        predictions.table(*learned, out_of_fold=True),
        predictions.table(pair_keys(trainer.dev), matcher.calibration.probability(held_out)),
        *_inherited(job, trainer.parent),
    )

    # The test pairs, then the others that a queue needs most. A worker scores any that remain.
    waiting = predictions.unscored(predictions.aligned(known, data.keys), line.threshold)
    is_tested = np.isin(waiting, sample_by_question(data.test, most_tested(job)).index)
    most = QUICK_OTHER_PAIRS if job.request.quick else OTHER_PAIRS
    others = data.with_texts(
        data.pairs.iloc[np.append(waiting[is_tested], waiting[~is_tested][:most])]
    )
    found = predictions.table(pair_keys(others), score_pairs(job, matcher, others))
    predictions.save(output / predictions.FILE, predictions.merged(found, known))


def _inherited(job: Job, parent: Path | None) -> list[pd.DataFrame]:
    """The live version's predictions. Those of the pairs that a parent learned from stay final."""
    if job.request.live is None:
        return []
    earlier = pd.read_parquet(predictions.latest_file(job.request.live, job.request.cache))
    learned = earlier["out_of_fold"] & (parent is not None)
    return [earlier.assign(out_of_fold=learned, inherited=~learned)]
