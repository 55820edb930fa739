"""MultiExpan's settings. The profiles differ in size, not in code."""

from typing import ClassVar, Literal, Self

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from core.common.saved import ModelSettings

BERT_BASE = "bert-base"
"""As a text backbone: BERT-base in the corpus's language."""
MOST_ENCODED_ENTITIES = 100_000
"""The entity head has a row for every entity. Past this, a model is the blend and its adapter."""


class Backbones(BaseModel, frozen=True):
    """The frozen models behind the blended signals. None chooses by the corpus's language."""

    context_backbone: str | None = None
    name_backbone: str | None = None
    picture_backbone: str = "vit_small_patch16_224.augreg_in21k_ft_in1k"

    def spelled_out(self, chinese: bool) -> Self:
        """With the defaults named, so that a model's record says what it was trained on."""
        names = {
            "context_backbone": self.for_contexts(chinese),
            "name_backbone": self.for_names(chinese),
        }
        return self.model_copy(update=names)

    def for_contexts(self, chinese: bool) -> str:
        """The backbone that encodes sentences: the one that is set, or the language's default."""
        small = "paraphrase-multilingual-MiniLM-L12-v2" if chinese else "all-MiniLM-L6-v2"
        return self.context_backbone or f"sentence-transformers/{small}"

    def for_names(self, chinese: bool) -> str:
        """The larger backbone that encodes names: the one that is set, or the language's default."""
        large = (
            "google-bert/bert-base-chinese"
            if chinese
            else "sentence-transformers/all-mpnet-base-v2"
        )
        return self.name_backbone or large


class Settings(Backbones, ModelSettings, frozen=True):
    """All that is needed to build and train MultiExpan. The defaults are the `compact` profile."""

    shape_weights: ClassVar = {
        "text_backbone",
        "context_backbone",
        "tile_backbone",
        "trained_text_layers",
    }

    # The encoder. With no text backbone it reads the context backbone's cached states.
    text_backbone: str | None = None
    tile_backbone: str = "resnet18.a1_in1k"
    use_images: bool = True
    trained_text_layers: NonNegativeInt = 0
    image_layers: NonNegativeInt = 1
    fusion_layers: PositiveInt = 1
    feed_forward: PositiveInt = 768
    window_tokens: PositiveInt = 16
    sentences_per_entity: PositiveInt = 16

    # Training. A weight of 0 leaves that loss out.
    epochs: PositiveInt = 3
    rounds: NonNegativeInt = 1
    round_epochs: PositiveInt = 2
    fresh_each_round: bool = False
    samples_per_entity: PositiveInt = 6
    batch_size: int = Field(default=256, ge=4)
    learning_rate: PositiveFloat = 1e-3
    masked_weight: NonNegativeFloat = 1.0
    contrastive_weight: NonNegativeFloat = 0.5
    clustering_weight: NonNegativeFloat = 0.2
    distillation_weight: float = Field(default=0.02, ge=0, lt=1)
    pseudo_ranking: Literal["blend", "paper"] = "blend"
    quick_steps: PositiveInt = 60
    adapter_steps: NonNegativeInt = 240

    def for_text(self, chinese: bool) -> str:
        """The backbone whose token states the MultiExpan network takes as its input."""
        if self.text_backbone == BERT_BASE:
            return "google-bert/bert-base-chinese" if chinese else "google-bert/bert-base-uncased"
        return self.text_backbone or self.for_contexts(chinese)


COMPACT = Settings()
PROFILES = {
    "compact": COMPACT,
    "paper": Settings(
        text_backbone=BERT_BASE,
        tile_backbone="resnet50.a1_in1k",
        trained_text_layers=1,
        image_layers=3,
        fusion_layers=3,
        feed_forward=3072,
        window_tokens=74,
        sentences_per_entity=256,
        epochs=50,
        round_epochs=50,
        fresh_each_round=True,
        samples_per_entity=64,
        learning_rate=1e-5,
        pseudo_ranking="paper",
    ),
}
