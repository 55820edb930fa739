"""From a snapshot of pairs and corrections to a KK-BERT model and its predictions."""

from pathlib import Path

import numpy as np
import pandas as pd

from core.kkbert import predictions
from core.kkbert.injection import SIDES
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.keys import pair_keys
from core.kkbert.preprocessing import Preprocessor
from core.kkbert.segmenter import segmenter_name
from core.kkbert.settings import PROFILES, Settings
from core.kkbert.text import fold, readable
from training.job import Job
from training.qa.data import QAData, data_of, sample_by_question, texts_of
from training.qa.evaluation import evaluate, most_tested, score_pairs
from training.qa.trainer import Trainer

__all__ = ["evaluate", "prepare", "train"]

PREPARED_PAIRS = 10_000
OTHER_PAIRS, QUICK_OTHER_PAIRS = 10_000, 1000
MOST_OTHER_TEXTS = 8000


def prepare(job: Job) -> None:
    """Fill the cache after an import: the word cuts of a sample of the texts."""
    data, settings = QAData(job.snapshot), job.settings(PROFILES)
    segmenter = Preprocessor(settings, data.knowledge, WordStatistics()).segmenter
    texts = texts_of(data.with_texts(sample_by_question(data.pairs, PREPARED_PAIRS)))
    segmenter.fill_cache([fold(readable(text)) for text in texts], job.request.cache, job.progress)


def with_segmenter(settings: Settings) -> Settings:
    """The settings with the segmenter's full name, so that the model records which one it used."""
    return settings.model_copy(update={"segmenter": segmenter_name(settings.segmenter)})


def train(job: Job, output: Path) -> None:
    """Train a model, and write it to `output` with its predictions for the data set's pairs."""
    settings = with_segmenter(job.settings(PROFILES))
    data = data_of(job.snapshot, settings.training_pairs)
    trainer = Trainer(job, data, settings, job.parent(settings))
    matcher, held_out = trainer.run()
    matcher.save(output)
    predictions.Coverage(learned=len(trainer.train), left_out=data.left_out).save(output)
    predictions.Knowledge(tables=job.snapshot.table_names(), facts=data.facts).save(output)

    # A prediction is of the pair without its corrections, which the calibration read with them.
    is_plain = data.has_no_corrections(trainer.dev)
    dev = predictions.table(pair_keys(trainer.dev[is_plain]), held_out[is_plain])
    inherited = _inherited(job)
    known = predictions.merged(dev, inherited)
    others = _scored_now(
        job, data, predictions.aligned(known, data.keys), matcher.calibration.threshold
    )
    found = predictions.table(pair_keys(others), score_pairs(job, matcher, others))

    learned = pair_keys(trainer.train)
    if trainer.parent:
        learned = np.append(learned, inherited.index[inherited["learned"]])
    rows = predictions.merged(found, known, predictions.table(learned, np.nan))
    predictions.save(output / predictions.FILE, rows.assign(learned=rows.index.isin(learned)))


def _inherited(job: Job) -> pd.DataFrame:
    """The live version's predictions, which order the queues until this one has scored all."""
    if job.request.live is None:
        return predictions.table(np.zeros(0, np.uint64), np.nan)
    earlier = predictions.load(predictions.latest_file(job.request.live, job.request.cache))
    return earlier.assign(inherited=True)


def _scored_now(job: Job, data: QAData, known: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """The test pairs, then the others that a queue needs most. A worker scores any that remain."""
    waiting = predictions.unscored(known, threshold)
    is_tested = np.isin(waiting, sample_by_question(data.test, most_tested(job)).index)
    most = QUICK_OTHER_PAIRS if job.request.quick else OTHER_PAIRS
    tested, others = (
        data.with_texts(data.pairs.iloc[rows])
        for rows in (waiting[is_tested], waiting[~is_tested][:most])
    )
    # Reading a text costs ten times as much as scoring a pair.
    texts = np.sum([~others[side].duplicated() for side in SIDES], axis=0).cumsum()
    return pd.concat([tested, others[texts <= MOST_OTHER_TEXTS]])
