"""KK-BERT's settings. The profiles and the paper's variants differ in these, not in code."""

from typing import Any, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from core.common.saved import ModelSettings


class Settings(ModelSettings, frozen=True):
    """All that is needed to build and train KK-BERT. The defaults are the `compact` profile."""

    shape_weights: ClassVar = {
        "segmenter",
        "backbone",
        "trained_layers",
        "keywords",
        "topics",
        "evidence",
    }

    # What the model is given. With no segmenter named, training takes the best installed.
    segmenter: str | None = None
    knowledge: Literal["filtered", "k-bert", "none"] = "filtered"
    tails_per_head: PositiveInt = 8
    keywords: Literal["ckpe", "tfidf", "textrank", "none"] = "ckpe"
    keyphrases: PositiveInt = 5
    topics: NonNegativeInt = 100
    side_length: int = Field(default=128, ge=8, le=250)

    # The network. With `trained_layers` at 0 nothing is frozen.
    backbone: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    trained_layers: NonNegativeInt = 1
    keyword_attention: Literal["keywords", "across"] = "keywords"
    evidence: bool = True

    epochs: PositiveInt = 1
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 5e-5
    quick_steps: PositiveInt = 40
    correction_weight: float = Field(default=2.0, ge=1)
    hard_negative_weight: float = Field(default=4.0, ge=1)

    # Bounds on the work that a large data set causes. People's corrections are always learned.
    training_pairs: int = Field(default=50_000, ge=12)
    precedents: int = Field(default=2500, ge=2)

    def has_same_features(self, other: "Settings") -> bool:
        """Whether, with the same weights, the two give a pair the same features."""
        names = {"knowledge", "tails_per_head", "keyphrases", "side_length", "precedents"}
        return self.model_dump(include=names) == other.model_dump(include=names)


COMPACT = Settings()
PROFILES = {
    "compact": COMPACT,
    "paper": Settings(
        backbone="google-bert/bert-base-chinese",
        trained_layers=0,
        evidence=False,
        epochs=3,
        batch_size=10,
        learning_rate=2e-5,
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
