"""The network against the paper's formulas and against transformers' own BERT."""

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from core.common.backbones import load_text_model
from core.common.hardware import fast_dtype
from core.kkbert.backbone import shared_tokenizer
from core.kkbert.encoder import tokens_of
from core.kkbert.graph import KnowledgeGraph
from core.kkbert.interaction import KEYWORD, OWN, PERSONS_KEYWORD, TAIL_ACROSS, TAIL_WITHIN
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.pieces import collate, to_pieces
from core.kkbert.predictor import Matcher, new_network
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.settings import COMPACT, Settings
from core.kkbert.splicing import Splicer, encoded_texts

ROUGH = fast_dtype() == torch.bfloat16
GRAPH = [("感冒", "宜吃", "粥"), ("感冒", "症状", "发烧")]
PAIRS = [
    Pair("感冒发烧吃什么食物", "饮食清淡多喝粥", ("食物",)),
    Pair("头痛", "多休息就好", ("头痛",)),
]


def prepared(pairs, **options):
    settings = Settings(**{"trained_layers": 0, "evidence": False} | options)
    preprocessor = Preprocessor(settings, KnowledgeGraph(GRAPH), WordStatistics())
    readings = list(map(preprocessor.prepare, pairs))
    pieces = to_pieces(readings, settings)
    return settings, readings, pieces, collate(readings, pieces, settings)


@pytest.mark.parametrize("attention", ["keywords", "across"])
@torch.no_grad()
def test_the_network_is_the_papers_formula_over_whole_layers(tiny_bert, attention):
    settings, readings, _, batch = prepared(PAIRS, backbone=tiny_bert, keyword_attention=attention)
    network, bert = (
        new_network(settings).eval(),
        load_text_model(tiny_bert, dtype=torch.float32).cpu(),
    )
    network.cpu().keyword_layer.output.dense.weight.mul_(2)
    for reading, found in zip(readings, network(batch), strict=True):
        inputs = shared_tokenizer(tiny_bert)(reading.question, reading.answer, return_tensors="pt")
        states = bert(**inputs, output_hidden_states=True).hidden_states
        split, side = len(reading.question), inputs["token_type_ids"][0]

        def by_piece(mask, split=split):
            return torch.tensor([0, *mask[:split], 0, *mask[split:], 0]).bool()

        visible = by_piece(reading.mask).repeat(len(side), 1)
        pooled = [by_piece(reading.question_mask), by_piece(reading.answer_mask)]
        if attention == "across":
            visible &= side[:, None] != side
            visible |= torch.eye(len(side)).bool() & ~visible.any(1, keepdim=True)
            pooled = [by_piece([1] * len(reading.mask)) & (side == which) for which in (0, 1)]
        o_kw = network.keyword_layer(states[-2], torch.where(visible, 0, -1e9)[None, None])[0]
        h_q, h_a = (o_kw[mask].mean(0) if mask.any() else torch.zeros(32) for mask in pooled)
        logits = network.head(torch.cat([states[-1][0, 0], h_q, h_a, h_q - h_a, h_a - h_q]))
        assert found.sigmoid().item() == pytest.approx(logits.softmax(0)[1].item(), abs=1e-5)


@torch.no_grad()
def test_only_keywords_receive_attention(tiny_bert):
    settings, *_, batch = prepared(PAIRS, backbone=tiny_bert)
    weights = new_network(settings).cpu().eval().keyword_attention(batch)
    assert (weights.mT[~batch.marked] == 0).all()
    assert (weights.mT[batch.marked] > 0).all()


def test_k_bert_branches_number_on_from_their_head_and_see_only_it(tiny_bert):
    *_, batch = prepared(
        [Pair("感冒了", "好")], backbone=tiny_bert, knowledge="k-bert", keywords="none"
    )
    # [CLS] 感 冒 (粥) (发 烧) 了 [SEP] 好 [SEP]
    assert batch.positions[0].tolist() == [0, 1, 2, 3, 3, 4, 3, 4, 5, 6]
    seen = ["".join(map(str, row)) for row in batch.visible[0].int().tolist()]
    assert seen[:5] == ["1110001111", "1111111111", "1111111111", "0111000000", "0110110000"]
    assert seen[6] == seen[0]


AWKWARD = [
    "",
    "😀𠮷粥😀",
    "[SEP][CLS]粥",
    "ＣＴ　㎎ﬁ粥",
    "rice porridge 粥",
    "ﷺ" * 120 + "粥",
    "\ud83d\0粥",
]


@pytest.mark.parametrize("answer", AWKWARD)
def test_the_papers_pieces_keep_their_characters(answer, tiny_bert):
    _, [reading], [pieces], batch = prepared([Pair("😀感冒吃什么", answer, ())], backbone=tiny_bert)
    covered = [
        reading.sides[side].text[start:end]
        for side, (start, end) in zip(pieces.side, pieces.spans, strict=True)
    ]
    assert [bool(text) for text in covered] == batch.is_text[0].tolist()
    assert list(pieces.marked) == [bool(answer) and bool(set(t) & set("感冒粥")) for t in covered]
    assert (batch.inputs == shared_tokenizer(tiny_bert).sep_token_id).sum() == 2


def test_injected_text_counts_towards_the_papers_length_limit(tiny_bert):
    pair = Pair("感冒吃什么食物比较好呢", "粥")
    _, _, [pieces], _ = prepared([pair], backbone=tiny_bert, side_length=8)
    assert pieces.spans[pieces.side == 0, 0].tolist() == [0, *range(8), 0]


def spliced(pair, settings):
    """For each side: the text, role and origin of each piece that `compact` reads."""
    reading = Preprocessor(settings, KnowledgeGraph(GRAPH), WordStatistics()).prepare(pair)
    texts = encoded_texts([reading], settings.side_length)
    splicer = Splicer(
        dict(zip(texts, tokens_of(texts, settings), strict=True)), settings.side_length
    )
    return [
        [
            (reading.sides[side].text[start:end], role, origin)
            for (start, end), role, origin in zip(own.spans, own.roles, own.origins, strict=True)
        ]
        for side in (0, 1)
        for own in [splicer.side(reading, side)]
    ]


@pytest.mark.parametrize("answer", AWKWARD)
def test_compacts_pieces_keep_their_characters(answer):
    asked, answered = spliced(Pair("😀感冒吃什么", answer, ()), COMPACT)
    assert [piece for piece in asked if piece[2] != OWN] == [("粥", KEYWORD, TAIL_ACROSS)] * bool(
        answer
    )
    assert "".join(text for text, _, origin in asked if origin == OWN) == "😀感冒吃什么"
    for text, role, _ in asked + answered:
        assert bool(role) == bool(answer and set(text) & set("感冒粥"))


def test_compact_reads_its_length_of_own_text_and_the_tails_within_it(tiny_bert):
    pair = Pair("感冒发烧吃什么食物比较好呢", "喝了很多水也吃了药还是感冒", (), added=("什么",))
    asked, answered = spliced(pair, Settings(backbone=tiny_bert, side_length=8))
    assert "".join(text for text, *_ in asked) == "感冒发烧吃什么食" + "发烧"
    assert [origin for *_, origin in asked[8:]] == [TAIL_WITHIN] * 2
    assert [text for text, role, _ in asked if role == PERSONS_KEYWORD] == ["什", "么"]
    assert [origin for *_, origin in answered] == [OWN] * 8


@torch.no_grad()
def test_compact_is_its_formula_over_transformers_own_layers(tiny_bert):
    settings = Settings(backbone=tiny_bert, trained_layers=2, knowledge="none")
    preprocessor = Preprocessor(settings, KnowledgeGraph(), WordStatistics())
    network, bert = new_network(settings), load_text_model(tiny_bert, dtype=torch.float32).cpu()
    network.gate.normal_(), network.rarity.uniform_(1, 5)
    readings = list(map(preprocessor.prepare, PAIRS))
    found = Matcher(preprocessor, network).features(readings)[:, :3]
    network.cpu()

    def read(text, marks):
        inputs, marked = shared_tokenizer(tiny_bert)(text, return_tensors="pt"), torch.tensor(marks)
        states = bert(**inputs, output_hidden_states=True).hidden_states[2][0, 1:-1]
        weights = network.rarity[inputs["input_ids"][0, 1:-1]] * (states @ network.gate).sigmoid()
        weights[marked] *= 2 * (1 + network.keyword_boost.exp().log1p())
        pooled = states.clone()
        if marked.any():
            pooled[marked] = bert.encoder.layer[2](states[marked][None])[0]
        return normalize(states), weights / weights.sum(), normalize(weights @ pooled, dim=0)

    for reading, row in zip(readings, found, strict=True):
        asked, answered = (read(reading.sides[s].text, reading.marks(s)) for s in (0, 1))
        likeness = (asked[0] @ answered[0].T).clamp(min=0)
        met = likeness.amax(1) @ asked[1], likeness.amax(0) @ answered[1]
        assert row == pytest.approx(
            np.array([asked[2] @ answered[2], *met]), abs=0.02 if ROUGH else 2e-3
        )
