"""KK-BERT's settings. The profiles and the paper's variants differ in these, not in code."""

import json
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from core.common.saved import ModelSettings


class Settings(ModelSettings, frozen=True):
    """All that is needed to build and train KK-BERT. The defaults are the `compact` profile."""

    shape_weights: ClassVar = {"segmenter", "backbone", "trained_layers", "keywords", "topics"}

    # What the model is given. With no segmenter named, training takes the best installed.
    segmenter: str | None = None
    knowledge: Literal["filtered", "k-bert", "none"] = "filtered"
    tails_per_head: PositiveInt = 8
    keywords: Literal["terms", "ckpe", "tfidf", "textrank", "none"] = "terms"
    keyphrases: PositiveInt = 5
    topics: NonNegativeInt = 100
    side_length: int = Field(default=128, ge=8, le=250)

    # The backbone's first `trained_layers` read each text alone, and the two are compared word by
    # word. At 0 all of its layers read the pair together, and the paper's head gives the score.
    backbone: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    trained_layers: NonNegativeInt = 4
    keyword_attention: Literal["keywords", "across"] = "keywords"
    """For the paper's head only."""
    evidence: bool = True
    """Whether shared wording adds to the score. It never does with the paper's head."""

    epochs: PositiveInt = 3
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 3e-4
    quick_steps: PositiveInt = 10
    correction_weight: float = Field(default=2.0, ge=1)
    hard_negative_weight: float = Field(default=4.0, ge=1)

    # Bounds on the work that a large data set causes. People's corrections are always learned.
    most_steps: PositiveInt = 400
    training_pairs: int = Field(default=50_000, ge=12)

    @property
    def reads_texts_alone(self) -> bool:
        """True for `compact`'s late interaction, and False for the paper's joint reading."""
        return self.trained_layers > 0


COMPACT = Settings()
PROFILES = {
    "compact": COMPACT,
    "paper": Settings(
        keywords="ckpe",
        backbone="google-bert/bert-base-chinese",
        trained_layers=0,
        evidence=False,
        batch_size=10,
        learning_rate=2e-5,
        quick_steps=40,
        most_steps=1_000_000,
        training_pairs=1_000_000,
    ),
}

VARIANTS: dict[str, dict[str, Any]] = {
    "BERT": {"knowledge": "none", "keywords": "none"},
    "K-BERT": {"knowledge": "k-bert", "keywords": "none", "tails_per_head": 2},
    "Knowledge only": {"keywords": "none"},
    "Keywords only": {"knowledge": "none"},
    "KK-BERT": {},
    "KK-BERT with TF-IDF": {"keywords": "tfidf"},
    "KK-BERT with TextRank": {"keywords": "textrank"},
}

# Where the `compact` profile of release 0.1.0 differed from today's.
_RELEASED = {
    "keywords": "ckpe",
    "trained_layers": 1,
    "epochs": 1,
    "learning_rate": 5e-5,
    "quick_steps": 40,
}


def is_outdated(folder: Path) -> bool:
    """Whether the model in this folder had frozen layers or the old evidence, as in release 0.1.0."""
    stored = json.loads((folder / Settings.file).read_bytes())
    return "precedents" in stored and bool(stored["trained_layers"] or stored["evidence"])


def successor_settings(folder: Path) -> dict[str, Any]:
    """A stored model's settings in today's terms. What its user chose stays, where it still applies."""
    stored = json.loads((folder / Settings.file).read_bytes())
    if is_outdated(folder) and stored["trained_layers"]:
        stored = {name: value for name, value in stored.items() if value != _RELEASED.get(name)}
        stored.pop("trained_layers", None)
    base = COMPACT if stored.get("trained_layers", 1) else PROFILES["paper"]
    return {name: stored.get(name, value) for name, value in base}
