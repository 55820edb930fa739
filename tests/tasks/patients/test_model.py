import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import normalize

from core.common.backbones import load_dinov2
from core.common.errors import UserError
from core.medst import lexicon, losses
from core.medst.backbone import ImageStem, TextStem, ViewExpertBlock
from core.medst.geometry import EncodedImage, Frame, holds
from core.medst.network import ImageBatch, MedST
from core.medst.progression import EXTENTS, ProgressionHead
from core.medst.settings import Settings
from core.metrics import auroc_rows, mean_auroc
from training.patients import statistics
from training.patients.objective import region_loss


def circle(*degrees):
    angles = torch.tensor(degrees, dtype=torch.float64).deg2rad()
    return torch.stack([angles.cos(), angles.sin()], 1)


def test_temporal_losses_match_the_authors_test_vector():
    x, y = circle(0, 20, 40, 60), circle(10, 15, 50, 70)
    assert losses.temporal_losses(x, y) == pytest.approx((0.54426, 0.43106), abs=1e-4)
    assert losses.temporal_losses(y, x) == pytest.approx((0.52681, 0.73934), abs=1e-4)


@pytest.mark.parametrize("length", [2, 3, 9])
def test_a_run_of_any_length_prefers_its_own_order_and_knows_no_direction(length):
    x = circle(*range(0, 20 * length, 20))
    y = circle(*range(5, 20 * length, 20))
    aligned = sum(losses.temporal_losses(x, y))
    assert aligned < sum(losses.temporal_losses(x, y.flip(0)))
    assert aligned == pytest.approx(sum(losses.temporal_losses(x.flip(0), y.flip(0))))


def test_a_far_return_takes_the_linear_branch():
    # Every image returns to the first, so the errors are 0, 1, 2, 3 and 4 visits.
    x, y = circle(0, 70, 140, 210, 280), circle(0, 0, 0, 0, 0)
    assert losses.temporal_losses(x, y, delta=0.5)[1] == pytest.approx(4.5 / 5, abs=0.01)


def test_visits_with_the_same_report_are_not_contrasted():
    vectors = circle(0, 0, 180).float()
    assert losses.global_loss(vectors, vectors, torch.tensor([7, 7, 8])) < 1e-6
    assert losses.global_loss(vectors, vectors, torch.tensor([6, 7, 8])) > 0.5


def test_the_local_loss_is_the_papers_formula_and_ignores_padding():
    torch.manual_seed(0)
    align = losses.LocalAlignment(8)
    x, y = normalize(torch.randn(5, 8), dim=1), normalize(torch.randn(7, 8), dim=1)
    padded = align(x[None], torch.arange(5)[None] < 3, y[None], torch.arange(7)[None] < 4)
    x, y = x[:3], y[:4]
    c = normalize((x @ y.T / 0.1).softmax(1) @ y, dim=1)
    u = normalize(x * c, dim=1)
    weights = (align.key(u) @ align.query(u.mean(0)) / 8**0.5).softmax(0)
    z = x @ c.T / 0.1
    expected = -(weights * (z.log_softmax(1).diag() + z.log_softmax(0).diag())).sum() / 2
    assert padded.item() == pytest.approx(expected.item(), abs=1e-5)


@pytest.fixture
def network():
    from timm.models.vision_transformer import Block

    torch.manual_seed(0)
    block = Block(16, 2)
    built = MedST(Settings(), [ViewExpertBlock(block)], [], 16, 16, 0).eval()
    torch.nn.init.normal_(built.blocks[0].lateral[1].fc2.weight)
    return block, built


def framed(seed):
    states = np.random.default_rng(seed).normal(size=(10, 16)).astype(np.float16)
    return EncodedImage(states, Frame.around(30, 30))


def test_without_a_lateral_the_expert_block_is_the_pretrained_block(network):
    block, built = network
    tokens = torch.randn(2, 10, 16)
    assert torch.allclose(built.blocks[0](tokens, 10), block(tokens), atol=1e-6)
    with_lateral = built.blocks[0](tokens, 6)
    assert torch.allclose(with_lateral[:, :6], block(tokens)[:, :6], atol=1e-6)
    assert not torch.allclose(with_lateral[:, 6:], block(tokens)[:, 6:], atol=0.1)


def test_each_visit_keeps_its_own_lateral_in_a_mixed_batch(network):
    visits = [(framed(0), None), (framed(1), framed(2)), (None, framed(3)), (framed(0), framed(4))]
    together = network[1].encode_images(network[1].through_experts(ImageBatch.of(visits)))
    assert together.real.any(2).tolist() == [[bool(view) for view in each] for each in visits]
    for at, visit in enumerate(visits):
        alone = network[1].encode_images(network[1].through_experts(ImageBatch.of([visit])))
        own = together.patches[at][together.real[at]]
        assert torch.allclose(own, alone.patches[alone.real], atol=1e-5)
    # Attention spans the views: the same frontal reads differently beside a lateral.
    assert not torch.allclose(together.patches[0, 0], together.patches[3, 0], atol=1e-3)


def test_dinov2_computes_what_transformers_does():
    from transformers import AutoModel

    settings = Settings(image_size=112, frozen_blocks=3)
    square = np.random.default_rng(0).random((112, 112), np.float32)
    ours = ImageStem(settings).encode(square)
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    original = AutoModel.from_pretrained(settings.image_backbone)
    pixels = (torch.tensor(square)[None, None] - mean) / std
    theirs = original(pixels, output_hidden_states=True).hidden_states[3][0].detach().numpy()
    assert np.abs(ours - theirs).mean() < 0.05 * np.abs(theirs).mean()


@pytest.mark.parametrize("shard_size", ["1GB", "4KB"])
@pytest.mark.parametrize("is_fused", [True, False])
def test_dinov2_loads_from_one_file_and_from_shards(tmp_path, shard_size, is_fused):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 42}
    original = Dinov2Model(Dinov2Config(**sizes)).eval()
    for weight in original.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    original.save_pretrained(tmp_path, max_shard_size=shard_size)
    (tmp_path / "preprocessor_config.json").write_text('{"image_mean": [0], "image_std": [1]}')
    ours, pixels = load_dinov2(str(tmp_path), 28), torch.rand(2, 3, 28, 28)
    for block in ours.blocks:
        block.attn.fused_attn = is_fused
    theirs = original(pixels, output_hidden_states=True).hidden_states[-1]
    assert torch.allclose(ours.forward_features(pixels), theirs, atol=1e-4)


def test_the_usual_backbones_need_neither_timm_nor_transformers():
    script = (
        "import sys; from core.medst import backbone, settings\n"
        "backbone.ImageStem(settings.COMPACT).vit, backbone.TextStem(settings.COMPACT)\n"
        "assert not {'timm', 'transformers', 'torch._dynamo', 'sympy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"image_backbone": "resnet18.a1_in1k"}, "neither a timm ViT"),
        ({"image_size": 112, "frozen_blocks": 12}, "has 12 blocks"),
    ],
)
def test_a_backbone_that_does_not_fit_is_named(options, cause):
    with pytest.raises(UserError, match=cause):
        ImageStem(Settings(**options)).expert_blocks()


def test_word_order_reaches_the_text_encoder():
    texts = TextStem(Settings())(["effusion no nodule", "nodule no effusion"])
    assert not torch.allclose(texts.states[0, 0], texts.states[1, 0], atol=1e-2)
    assert texts.pieces_of.any(2).sum(1).tolist() == [3, 3]


def test_each_chinese_character_has_pieces_though_one_piece_may_serve_several():
    settings = Settings().for_chinese()
    [pieces_of] = TextStem(settings)(["右侧胸腔积液，2.5 cm。未见气胸"]).pieces_of
    assert len(pieces_of) == 12 and pieces_of.any(1).all()


def test_swapping_prior_and_current_swaps_improving_and_worsening():
    torch.manual_seed(0)
    prior, current = torch.randn(2, 60, len(EXTENTS) + 4)
    change = (current - prior)[:, 0].div(0.8).trunc().clamp(-1, 1).long() + 1
    finding = torch.zeros(60, dtype=torch.long)
    head = ProgressionHead(1, 4).fit(prior, current, finding, change, 0.1)
    forwards = head(prior, current, finding)
    assert (forwards.argmax(1) == change).float().mean() > 0.85
    assert torch.equal(forwards, head(current, prior, finding).flip(1))


@given(st.integers(120, 900), st.integers(120, 900), st.sampled_from([1, 0.875]), st.data())
def test_a_bright_spot_maps_back_to_its_pixels(width, height, crop, data):
    frame, grid = Frame.around(width, height, crop), 32
    x, y = (data.draw(st.integers(side // 4, 3 * side // 4)) for side in (width, height))
    pixels = np.zeros((height, width), np.float32)
    pixels[y - 3 : y + 3, x - 3 : x + 3] = 1
    patches = frame.cut(pixels, 8 * grid).reshape(grid, 8, grid, 8).mean((1, 3))
    spread, cell = frame.spread(patches), frame.side / grid
    assert spread.shape == (height, width)
    row, column = np.unravel_index(spread.argmax(), spread.shape)
    for peak in ((column, row), frame.peak(patches)):
        assert holds([x - cell, y - cell, 2 * cell, 2 * cell], *peak)
    assert frame.coverage([[x - 3, y - 3, 6, 6]], grid).flat[patches.argmax()] > 0


def test_padding_is_no_patch():
    assert Frame.around(100, 50).real_patches(4).all(1).tolist() == [False, True, True, False]


@pytest.mark.parametrize("inside", [True, False])
def test_attention_is_drawn_into_a_box_and_out_of_a_wrong_region(inside):
    logits = torch.zeros(1, 4, requires_grad=True)
    region_loss(logits, torch.tensor([[1.0, 0, 0, 0]]), torch.tensor([inside])).backward()
    assert (logits.grad[0] < 0).tolist() == [inside, *[not inside] * 3]


def test_words_keep_decimals_and_drop_marks_for_removed_text():
    assert lexicon.words("A 2.5 cm XXXX nodule ___.Stable") == [
        "a",
        "2.5",
        "cm",
        "nodule",
        "stable",
    ]


def test_the_quick_auroc_is_scikit_learns():
    from sklearn.metrics import roc_auc_score

    random = np.random.default_rng(0)
    scores, truth = random.integers(9, size=(80, 3)), random.choice([0, 1, np.nan], (80, 3))
    known = ~np.isnan(truth)
    expected = [roc_auc_score(truth[known[:, k], k], scores[known[:, k], k]) for k in range(3)]
    assert mean_auroc(auroc_rows(scores, truth)) == pytest.approx(np.mean(expected))


def test_a_sentence_pair_has_no_say_in_its_own_threshold():
    similarity, same = np.array([0.9] * 9 + [0.1]), np.array([False] * 9 + [True])
    assert not statistics.right_at_fair_threshold(similarity, same)[-1]
    assert statistics.right_at_fair_threshold(1 - similarity, same)[:9].all()
