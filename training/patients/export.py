"""A Med-ST version without its index of visits, its scores of visits and its rare words."""

import shutil
from collections import defaultdict
from pathlib import Path

from core.common.backbone_record import BackboneRecord
from core.common.errors import UserError
from core.common.language import tr
from core.common.weights import WEIGHTS
from core.medst import lexicon
from core.medst.learned import ESTIMATES, LearnedEstimates, LearnedTerms
from core.medst.settings import Settings
from training.export import FEWEST_TEXTS, Exported, Source
from training.patients.data import PatientData


def export(source: Source, output: Path) -> Exported:
    """Copy the weights and the common words into `output`. The export answers as the version does."""
    knowledge = LearnedTerms.load(source.model)
    named = " ".join([*knowledge.findings, *knowledge.progressions])
    allowed = _common_words(PatientData(source.snapshot)) | set(lexicon.words(named))
    vocabulary = [word for word in knowledge.vocabulary if word in allowed]
    if knowledge.vocabulary and not vocabulary:
        raise UserError(
            tr(
                "This version learned from fewer than {fewest} texts, and an export would give "
                "them away. Train it on more.",
                fewest=FEWEST_TEXTS,
            )
        )
    # `boxed` has a hash of each phrase that someone drew a box for, even on one image.
    common = {phrase for phrase, _ in LearnedEstimates.load(source.model).estimates}
    boxed = sorted(common.intersection(knowledge.boxed))
    knowledge.model_copy(update={"vocabulary": vocabulary, "boxed": boxed}).save(output)
    for name in (Settings.file, WEIGHTS, ESTIMATES, BackboneRecord.file):
        if (source.model / name).exists():  # The first release's versions lack the last two.
            shutil.copyfile(source.model / name, output / name)
    holds = [
        tr("The settings, the network's weights, and the findings' names and listed phrases."),
        tr("The words that it learned from at least {fewest} patients.", fewest=FEWEST_TEXTS),
        tr(
            "What boxes taught of each phrase, as a mean over at least {fewest} patients.",
            fewest=FEWEST_TEXTS,
        ),
        tr("It holds no image, report or index of visits, and answers as in the workspace."),
    ]
    return Exported(holds, [tr("A finding's name shows that some patients in the data have it.")])


def _common_words(data: PatientData) -> set[str]:
    patients = defaultdict(set)
    for visit in data.visits("train"):
        example = data.example(visit)
        texts = [example.text, *(region.phrase for region in example.regions)]
        for word in lexicon.words(" ".join(texts)):
            patients[word].add(visit.patient)
    return {word for word, own in patients.items() if len(own) >= FEWEST_TEXTS}
