import numpy as np
import pytest
import torch

from core.multiexpan.network import Layer, MultiExpan, Samples
from core.multiexpan.questions import HARD_NEGATIVE, MEMBER
from core.multiexpan.settings import Settings
from core.multiexpan.window_tables import build_window_search
from tests.tasks.entities.dense import dense_expand, dense_tables, synthetic_head
from training.entities.pseudo_labels import TrainingClass, draw_pairs, training_class


def test_the_folded_layer_equals_the_whole_one_at_the_mask():
    torch.manual_seed(0)
    layer, x = Layer(128, 64).eval(), torch.randn(3, 7, 128)
    present = torch.arange(7) < torch.tensor([[7], [4], [1]])
    torch.testing.assert_close(
        layer.first(x, present), layer(x, present)[:, 0], atol=1e-5, rtol=1e-4
    )


@torch.no_grad()
def test_a_sample_sees_its_own_image_and_words_and_nothing_else_in_the_batch():
    torch.manual_seed(0)
    model = MultiExpan(Settings(fusion_layers=2), width=64, tile_width=8, entities=5).eval()
    states, tiles = torch.randn(2, 6, 64), torch.randn(1, 36, 8)
    present = torch.arange(6) < torch.tensor([[6], [3]])
    together = model(Samples(states, present, tiles, torch.tensor([0, -1])))
    alone = model(Samples(states[1:, :3], present[1:, :3], tiles[:0], torch.tensor([-1])))
    other_image = model(Samples(states, present, -tiles, torch.tensor([0, -1])))
    torch.testing.assert_close(together[1], alone[0], atol=1e-5, rtol=1e-4)
    assert not torch.allclose(together[0], other_image[0], atol=1e-3)


@pytest.fixture(scope="module")
def head():
    return synthetic_head(count=900, width=32, samples=3, classes=6)


@pytest.mark.parametrize("seeds", [[0, 6, 12], [1, 7, 13, 19, 25], [2, 3]])
def test_the_window_search_gives_what_the_dense_tables_give(head, seeds):
    count = 105 - len(seeds)
    assert build_window_search(*head).expand(seeds, count) == dense_expand(
        *dense_tables(*head), seeds, count
    )


def test_classes_share_entities_unless_they_are_asked_to_compete(head):
    search, first, second = build_window_search(*head), [0, 6, 12], [12, 18, 24]
    assert set(search.expand(first, 30)) & set(search.expand(second, 30))
    one, other = search.expand_together([first, second], 30)
    assert len({*one, *other}) == 60


def test_the_window_search_stops_when_no_entity_with_a_sentence_is_left():
    weight, bias, features, entities = synthetic_head(count=8, width=4, samples=2, classes=2)
    search = build_window_search(weight, bias, features[entities != 5], entities[entities != 5])
    assert sorted(search.expand([0], 50, closed=[1])) == [2, 3, 4, 6, 7]


def test_pseudo_labels_are_the_papers_ranks_and_yield_to_judgements():
    def rank(judgements, count):
        return [row for row in range(1000) if row not in judgements][:count]

    guessed = training_class({999: MEMBER}, rank, 1000)
    assert (guessed.positives, guessed.negatives) == ([999, 0, 1, 2, 3, 4], list(range(170, 200)))
    corrected = training_class({999: MEMBER, 0: HARD_NEGATIVE, 180: MEMBER}, rank, 1000)
    assert 0 not in corrected.positives and corrected.negatives.count(0) > 30
    assert 180 in corrected.positives and 180 not in corrected.negatives


def test_a_hard_negative_is_paired_with_itself_alone():
    pairs = draw_pairs([TrainingClass([1, 2], [9])], 4, np.random.default_rng(0)).T.tolist()
    assert set(pairs[0]) <= {1, 2}
    assert pairs[1] == [9, 9]
