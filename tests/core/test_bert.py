"""Our BERT and tokenizer against transformers' own."""

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from core.common import bert
from core.common.backbone_files import fetch
from core.kkbert.settings import COMPACT
from tests.backbones import MINILM

TEXTS = ["Naïve [MASK] <mask> </s> Ｘ-ray, 5 mg", "感冒发烧 吃什么？😷", "", "word " * 200]


@pytest.mark.parametrize("name", [MINILM, COMPACT.backbone])
def test_the_same_pieces(name):
    folder = fetch(name).folder
    ours = bert.load_fast_tokenizer(folder, full=lambda: None)
    theirs = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
    for options in ({}, {"add_special_tokens": False}, {"truncation": True, "max_length": 9}):
        for texts in (TEXTS, TEXTS[0]):
            expected = theirs(texts, return_offsets_mapping=True, **options)
            assert ours(texts, **options) == {
                key: expected[key] for key in ("input_ids", "offset_mapping")
            }
    for kind in bert.SPECIAL_TOKENS:
        assert getattr(ours, f"{kind}_token_id") == getattr(theirs, f"{kind}_token_id")
    assert ours.convert_tokens_to_ids("▁") == theirs.convert_tokens_to_ids("▁")


@torch.no_grad()
def test_the_same_states_and_names():
    folder = fetch(MINILM).folder
    ours, theirs = bert.load_bert(folder).eval(), AutoModel.from_pretrained(folder)
    inputs = AutoTokenizer.from_pretrained(folder)(
        TEXTS[:2], TEXTS[1:3], padding=True, return_tensors="pt"
    )
    found, expected = (model(**inputs, output_hidden_states=True) for model in (ours, theirs))
    real = inputs["attention_mask"].bool()
    for own, other in zip(found.hidden_states, expected.hidden_states, strict=True):
        torch.testing.assert_close(own[real], other[real], atol=1e-4, rtol=0)
    # A trained model's weights are stored under these names.
    assert list(ours.state_dict()) == [key for key in theirs.state_dict() if "pooler" not in key]
