"""Med-ST's settings. The profiles differ in size, not in code."""

from typing import Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from core.common.saved import ModelSettings

SMALL_IMAGE_SIZE, LARGE_IMAGE_SIZE = 224, 336
FEWEST_LATERALS = 5
MINILM, CLINICAL_BERT = "sentence-transformers/all-MiniLM-L6-v2", "emilyalsentzer/Bio_ClinicalBERT"
FOR_CHINESE: dict[str, dict[str, Any]] = {
    MINILM: {
        "text_backbone": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "frozen_text_layers": 12,
    },
    CLINICAL_BERT: {"text_backbone": "google-bert/bert-base-chinese"},
}
"""The settings that replace a profile's English text backbone where the reports are Chinese."""


class Settings(ModelSettings, frozen=True):
    """All that is needed to build and train Med-ST. `PROFILES` has the two usual sets."""

    shape_weights = {  # noqa: RUF012
        *("image_backbone", "image_size", "frozen_blocks", "expert_blocks", "pool_tokens"),
        *("text_backbone", "frozen_text_layers", "trained_text_layers"),
        *("head_width", "vector_width", "local_batch_norm", "progression_reads_vector"),
    }

    # Images. A timm ViT by name, or a DINOv2 in Hugging Face's format, such as microsoft/rad-dino.
    image_backbone: str = "facebook/dinov2-small"
    image_size: PositiveInt | None = None
    crop: float = Field(default=1.0, gt=0.5, le=1)
    frozen_blocks: NonNegativeInt = 5
    expert_blocks: NonNegativeInt = 1
    use_laterals: bool = True
    train_blocks_without_laterals: bool = False
    pool_tokens: bool = True

    # Text. A BERT-like encoder.
    text_backbone: str = MINILM
    frozen_text_layers: NonNegativeInt = 6
    trained_text_layers: NonNegativeInt = 0
    word_pieces: int = Field(default=112, ge=8, le=512)

    # Heads and maps. Smoothing is a share of the image's side.
    head_width: PositiveInt = 192
    vector_width: PositiveInt = 128
    local_batch_norm: bool = False
    dropout: float = Field(default=0.2, ge=0, lt=1)
    map_temperature: PositiveFloat = 0.05
    smoothing: NonNegativeFloat = 0.03
    centre_pull: NonNegativeFloat = 2.0
    # As in the paper, and in versions of the first release. `compact` tells change by its maps alone.
    progression_reads_vector: bool = True

    # Training. A weight of 0 leaves that loss out.
    epochs: PositiveInt = 12
    least_steps: NonNegativeInt = 168
    quick_steps: PositiveInt = 80
    quick_trains_blocks: bool = False
    batch_size: int = Field(default=16, ge=4)
    run_length: int = Field(default=4, ge=2)
    patch_queries: PositiveInt = 64
    learning_rate: PositiveFloat = 2e-4
    head_learning_rate: PositiveFloat = 2e-3
    warmup: float = Field(default=0.1, gt=0, lt=1)
    global_weight: NonNegativeFloat = 0.1
    local_weight: NonNegativeFloat = 0.02
    time_weight: NonNegativeFloat = 0.05
    least_variance: PositiveFloat = 0.02
    finding_weight: NonNegativeFloat = 4.0
    box_weight: NonNegativeFloat = 0.15
    imported_boxes: bool = True

    def suited_to(self, longest_side: int, laterals: int) -> "Settings":
        """A copy fitted to the data: it chooses an image size, and drops laterals if they are few.

        Applying it twice changes nothing.
        """
        small = longest_side <= SMALL_IMAGE_SIZE
        changes: dict[str, object] = {
            "image_size": self.image_size or (SMALL_IMAGE_SIZE if small else LARGE_IMAGE_SIZE),
            "use_laterals": self.use_laterals and laterals >= FEWEST_LATERALS,
        }
        if not changes["use_laterals"] and not self.train_blocks_without_laterals:
            # With one view an expert block is the pretrained block, whose output can be cached.
            changes |= {
                "frozen_blocks": self.frozen_blocks + self.expert_blocks,
                "expert_blocks": 0,
            }
        return self.model_copy(update=changes)

    def for_chinese(self) -> "Settings":
        """A copy whose text backbone reads Chinese. One that the user chose stays."""
        changes = FOR_CHINESE.get(self.text_backbone, {})
        if self.trained_text_layers:  # They need the layers above the frozen ones.
            changes = {name: value for name, value in changes.items() if name == "text_backbone"}
        return self.model_copy(update=changes)

    @property
    def progression_width(self) -> int:
        """How many numbers of a visit's vector the progression head reads beside its maps."""
        return self.vector_width * self.progression_reads_vector

    @property
    def suits_estimates(self) -> bool:
        """Whether its frozen states can serve estimates from boxes: cached, and of whole images."""
        return self.frozen_blocks > 0 and self.crop == 1

    @property
    def size(self) -> int:
        """The side of the model's input in pixels, also while `image_size` is not chosen yet."""
        return self.image_size or LARGE_IMAGE_SIZE


COMPACT = Settings(progression_reads_vector=False)
PROFILES = {
    "compact": COMPACT,
    "paper": Settings(
        image_backbone="deit_base_patch16_224.fb_in1k",
        image_size=224,
        crop=224 / 256,
        frozen_blocks=0,
        expert_blocks=12,
        train_blocks_without_laterals=True,
        pool_tokens=False,
        text_backbone=CLINICAL_BERT,
        frozen_text_layers=0,
        trained_text_layers=6,
        head_width=2048,
        local_batch_norm=True,
        dropout=0,
        map_temperature=0.1,
        smoothing=0,
        centre_pull=0,
        epochs=8,
        quick_trains_blocks=True,
        batch_size=64,
        patch_queries=392,
        learning_rate=4e-5,
        head_learning_rate=4e-4,
        warmup=0.4,
        global_weight=1,
        local_weight=1,
        time_weight=1,
        least_variance=1e-7,
        box_weight=1,
    ),
}


def for_estimates(live: Settings | None, longest_side: int, laterals: int) -> Settings:
    """Whose frozen states the maps that learn at once read: the live model's, or else `compact`'s."""
    return live if live and live.suits_estimates else COMPACT.suited_to(longest_side, laterals)
