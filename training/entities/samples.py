"""Batches of masked sentences and their images, read from the cache as they are needed."""

import numpy as np
import pandas as pd
import torch

from core.common.backbones import pad
from core.common.hardware import device, fast_dtype, mixed_precision
from core.common.language import tr_noop
from core.common.progress import Progress
from core.multiexpan.backbone import TILES, FeatureExtractor
from core.multiexpan.network import MultiExpan, Samples
from core.multiexpan.settings import Settings


class SampleStore:
    """Every entity's masked sentences and their images, as the frozen backbones encode them."""

    def __init__(self, extractor: FeatureExtractor, settings: Settings) -> None:
        corpus = extractor.corpus
        samples = corpus.samples(np.arange(len(corpus)), settings.sentences_per_entity)
        self.entities = samples["entity"].to_numpy()
        self.counts = np.bincount(self.entities, minlength=len(corpus))
        self._starts = self.counts.cumsum() - self.counts
        self._states = extractor.masked_states(
            samples,
            settings.for_text(corpus.is_chinese),
            settings.window_tokens,
            settings.trained_text_layers,
        )
        self._image_of, images = pd.factorize(samples["image"].where(samples["image"] != ""))
        self._tiles = extractor.tiles(list(images), settings.tile_backbone)
        self.width = self._states[0].shape[1]
        self.tile_width = self._tiles[0].shape[1] if self._tiles else 1

    def draw(self, entities: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """One of its samples, at random, for each entity."""
        return self._starts[entities] + random.integers(self.counts[entities])

    def batch(self, samples: np.ndarray, pictured: np.ndarray | bool = True) -> Samples:
        """Pad these samples into a batch. Where `pictured` is false, a sample gets no image."""
        states, present = pad([self._states[sample] for sample in samples])
        image = np.where(pictured, self._image_of[samples], -1)
        distinct = np.unique(image[image >= 0])
        tiles = np.zeros((0, TILES, self.tile_width))
        if len(distinct):
            tiles = np.stack([self._tiles[each] for each in distinct])
        rows = np.where(image >= 0, np.searchsorted(distinct, image), -1)
        dtype = fast_dtype()
        return Samples(
            states.to(dtype), present, torch.from_numpy(tiles).to(dtype), torch.from_numpy(rows)
        )

    def encode(self, model: MultiExpan, progress: Progress) -> np.ndarray:
        """u, [samples, W]: the entity head's features."""
        features = np.zeros((len(self.entities), self.width), np.float32)
        # Weights that are moved under inference mode can never be trained again.
        model.to(device()).eval()
        # In the order of the entities, so that a batch meets each image once.
        batches = np.array_split(np.arange(len(features)), 1 + len(features) // 256)
        for done, batch in enumerate(batches):
            if done % 10 == 0:
                progress(tr_noop("Describing each entity"), int(batch[0]), len(features))
            with torch.inference_mode(), mixed_precision():
                h = model(Samples(*(part.to(device()) for part in self.batch(batch))))
                features[batch] = model.entity_features(h).float().cpu().numpy()
        return features
