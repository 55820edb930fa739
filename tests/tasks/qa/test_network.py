"""The network against the paper's formulas and against transformers' own BERT."""

import numpy as np
import pytest
import torch

from core.common.backbones import load_text_model
from core.kkbert.backbone import FrozenLayers, shared_tokenizer
from core.kkbert.evidence import folded_keys
from core.kkbert.graph import KnowledgeGraph
from core.kkbert.keyphrases import WordStatistics
from core.kkbert.known_matches import StoredMatches
from core.kkbert.pieces import collate, to_pieces
from core.kkbert.predictor import new_network
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.settings import COMPACT, Settings
from core.kkbert.vectorizer import TextVectorizer

GRAPH = [("感冒", "宜吃", "粥"), ("感冒", "症状", "发烧")]
PAIRS = [
    Pair("感冒发烧吃什么食物", "饮食清淡多喝粥", ("食物",)),
    Pair("头痛", "多休息就好", ("头痛",)),
]


def prepared(pairs, **options):
    settings = Settings(**{"trained_layers": 0, "evidence": False} | options)
    preprocessor = Preprocessor(settings, KnowledgeGraph(GRAPH), WordStatistics())
    readings = list(map(preprocessor.prepare, pairs))
    pieces = to_pieces(readings, settings, FrozenLayers(settings))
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


@pytest.mark.parametrize("trained_layers", [0, 1])
@pytest.mark.parametrize(
    "answer",
    [
        "",
        "😀𠮷粥😀",
        "[SEP][CLS]粥",
        "ＣＴ　㎎ﬁ粥",
        "rice porridge 粥",
        "ﷺ" * 120 + "粥",
        "\ud83d\0粥",
    ],
)
def test_pieces_keep_their_characters(answer, trained_layers, tiny_bert):
    backbone = COMPACT.backbone if trained_layers else tiny_bert
    pair = Pair("😀感冒吃什么", answer, keywords=())
    _, [reading], [pieces], batch = prepared(
        [pair], backbone=backbone, trained_layers=trained_layers
    )
    covered = [
        reading.sides[side].text[start:end]
        for side, (start, end) in zip(pieces.side, pieces.spans, strict=True)
    ]
    assert [bool(text) for text in covered] == batch.is_text[0].tolist()
    assert list(pieces.marked) == [
        bool(answer) and bool(set(text) & set("感冒粥")) for text in covered
    ]
    assert {text for text, tail in zip(covered, batch.inserted[0], strict=True) if tail} == (
        {"粥"} if answer else set()
    )
    if not trained_layers:
        assert (batch.inputs == shared_tokenizer(backbone).sep_token_id).sum() == 2


@pytest.mark.parametrize("trained_layers", [0, 1])
def test_injected_text_counts_towards_the_length_limit(tiny_bert, trained_layers):
    pair = Pair("感冒吃什么食物比较好呢", "粥")
    _, _, [pieces], _ = prepared(
        [pair], backbone=tiny_bert, trained_layers=trained_layers, side_length=8
    )
    assert pieces.spans[pieces.side == 0, 0].tolist() == [0, *range(8), 0]


def test_a_known_match_is_no_evidence_for_itself():
    """Two sets of matches that differ only in who answers the first question."""
    preprocessor = Preprocessor(COMPACT, KnowledgeGraph(), WordStatistics())
    random = np.random.default_rng(0)
    texts = preprocessor.texts(
        ["".join(map(chr, random.integers(0x4E00, 0x4E80, 12))) for _ in range(401)]
    )
    views, asked, answer = TextVectorizer.fit(texts, None), texts[:200], texts[200]

    def features(answered):
        sides = asked, answered
        known = StoredMatches(
            list(map(folded_keys, sides)), [views.of(side, None) for side in sides]
        )
        pair = [[asked[0]], [answer]]
        profiles = [
            known.side_features(s, folded_keys(own), views.of(own, None))
            for s, own in enumerate(pair)
        ]
        return known.compare(profiles, [np.array([0])] * 2)

    learned, unseen = features(texts[200:400]), features([texts[400], *texts[201:400]])
    for name in ("like cases", "like wording"):
        assert learned[name] == pytest.approx(unseen[name], abs=0.005)
        assert abs(learned[name]) < 0.3
