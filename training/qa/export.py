"""A KK-BERT version without its predictions and its rare words."""

from collections import Counter
from pathlib import Path

from core.common.errors import UserError
from core.common.language import tr
from core.kkbert.predictor import Matcher
from core.kkbert.text import fold
from core.metrics import LIVE, MODEL, Measure
from training.export import FEWEST_TEXTS, Exported, Source
from training.qa.baselines import SystemScores, TfIdf
from training.qa.data import QAData, sample_by_question, texts_of
from training.qa.evaluation import measures, unlearned
from training.qa.trainer import MOST_COUNTED_PAIRS

TESTED_PAIRS = 3000


def export(source: Source, output: Path) -> Exported:
    """Write the model alone. It answers as the version does, unless it had rare words' statistics."""
    matcher = Matcher.load(source.model, source.cache)
    data, preprocessor = (
        QAData(source.snapshot, matcher.settings.training_pairs),
        matcher.preprocessor,
    )
    texts = texts_of(sample_by_question(data.train_and_dev[0], MOST_COUNTED_PAIRS))
    distinct = list({fold(text): text for text in texts}.values())
    if len(distinct) < FEWEST_TEXTS:
        raise UserError(
            tr(
                "This version learned from fewer than {fewest} texts, and an export would give "
                "them away. Train it on more.",
                fewest=FEWEST_TEXTS,
            )
        )
    if has_words := bool(preprocessor.statistics.idf):
        users = Counter(
            w for text in preprocessor.texts(distinct) for w in {x.text for x in text.words}
        )
        common = {word for word in users if users[word] >= FEWEST_TEXTS}
        preprocessor.statistics = preprocessor.statistics.only(common)
    matcher.save(output)
    holds = [
        tr("The settings, the network's weights and the calibration."),
        tr(
            "Counts and short vectors of the words, characters and pairs of characters that at "
            "least {fewest} training texts use, and the mean vectors of groups of at least "
            "{fewest} texts.",
            fewest=FEWEST_TEXTS,
        ),
        tr("The knowledge graph, synonyms and keywords, whole, with people's edits to them."),
        tr(
            "It holds no single pair. In the workspace a pair that a person judged is scored as "
            "judged; the export gives the model's own score, which may be wrong."
        ),
    ]
    reveals = [
        tr("The counts show which words are common in the data."),
        tr(
            "A training pair tends to score higher, so someone who has a pair may tell that it was one."
        ),
    ]
    return Exported(holds, reveals, _scores(source, data, output) if has_words else None)


def _scores(source: Source, data: QAData, output: Path) -> list[Measure]:
    """Of the model as it loads from the files that were written."""
    test, _ = unlearned(data, data.test, TESTED_PAIRS, {LIVE: source.model})
    if test.empty:
        return []
    pairs, systems = list(zip(test["question"], test["answer"], strict=True)), {}
    for system, folder in {MODEL: output, LIVE: source.model}.items():
        matcher = Matcher.load(folder, source.cache)
        scores = matcher.score(pairs, source.progress)
        systems[system] = SystemScores(scores, matcher.calibration.threshold)
    return measures(test, systems | TfIdf(data.train_and_dev[0]).systems(test))
