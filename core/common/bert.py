"""BERT and its tokenizer, loaded without transformers.

Importing transformers takes longer than all else that a command does. These have the same module
names and outputs as its own, and `backbones` turns to it for any model that they do not cover.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

Weights = Mapping[str, Tensor]
SPECIAL_TOKENS = ("cls", "sep", "mask", "unk")
USUAL_OPTIONS = {"add_special_tokens", "truncation", "max_length"}
USUAL_OPTIONS |= {"return_offsets_mapping", "return_attention_mask"}


def _filled(module: nn.Module, weights: Weights, name: str) -> Any:
    """The module with the file's own tensors, which stay memory-mapped."""
    module.weight, module.bias = (nn.Parameter(weights[f"{name}.{n}"]) for n in ("weight", "bias"))
    return module


def _linear(weights: Weights, name: str) -> nn.Linear:
    layer = _filled(nn.Linear(1, 1), weights, name)  # Small, since its random start is thrown away.
    layer.out_features, layer.in_features = layer.weight.shape
    return layer


def _norm(config: Any, weights: Weights, name: str) -> nn.LayerNorm:
    return _filled(
        nn.LayerNorm(config.hidden_size, config.layer_norm_eps), weights, f"{name}.LayerNorm"
    )


class Embeddings(nn.Module):
    """The sum of each piece's, position's and side's vector."""

    def __init__(self, config: Any, weights: Weights) -> None:
        super().__init__()

        def table(kind: str, padding: int | None = None) -> nn.Embedding:
            rows = weights[f"embeddings.{kind}_embeddings.weight"]
            return nn.Embedding.from_pretrained(rows, freeze=False, padding_idx=padding)

        self.word_embeddings = table("word", config.pad_token_id)
        self.position_embeddings, self.token_type_embeddings = (
            table("position"),
            table("token_type"),
        )
        self.LayerNorm = _norm(config, weights, "embeddings")
        self.dropout = nn.Dropout(config.hidden_dropout_prob)

    def forward(
        self,
        input_ids: Tensor,
        token_type_ids: Tensor | None = None,
        position_ids: Tensor | None = None,
    ) -> Tensor:
        """[texts, pieces, width]."""
        if position_ids is None:
            position_ids = torch.arange(input_ids.shape[1], device=input_ids.device)
        sides = torch.zeros_like(input_ids) if token_type_ids is None else token_type_ids
        states = self.word_embeddings(input_ids) + self.token_type_embeddings(sides)
        return self.dropout(self.LayerNorm(states + self.position_embeddings(position_ids)))


class SelfAttention(nn.Module):
    """Attention with several heads, before their outputs are mixed."""

    def __init__(self, config: Any, weights: Weights, name: str) -> None:
        super().__init__()
        self.num_attention_heads = config.num_attention_heads
        self.query, self.key, self.value = (
            _linear(weights, f"{name}.{part}") for part in ("query", "key", "value")
        )
        self.dropout = nn.Dropout(config.attention_probs_dropout_prob)

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        """`mask` is added to the scores."""
        query, key, value = (
            part(states).unflatten(-1, (self.num_attention_heads, -1)).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        scores = query @ key.mT * query.shape[-1] ** -0.5
        weights = (scores if mask is None else scores + mask).softmax(-1)
        return (self.dropout(weights) @ value).transpose(1, 2).flatten(2)


class Intermediate(nn.Module):
    """The wide half of the feed-forward block."""

    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        self.dense = _linear(weights, f"{name}.dense")

    def forward(self, states: Tensor) -> Tensor:
        """[texts, pieces, the wider width]."""
        return nn.functional.gelu(self.dense(states))


class Output(nn.Module):
    """Ends a block: projects its result, adds its input, and normalises."""

    def __init__(self, config: Any, weights: Weights, name: str) -> None:
        super().__init__()
        self.dense, self.LayerNorm = _linear(weights, f"{name}.dense"), _norm(config, weights, name)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)

    def forward(self, result: Tensor, states: Tensor) -> Tensor:
        """[texts, pieces, width]."""
        return self.LayerNorm(self.dropout(self.dense(result)) + states)


class Layer(nn.Module):
    """Attention, and then a feed-forward block."""

    def __init__(self, config: Any, weights: Weights, name: str) -> None:
        super().__init__()
        self.attention: Any = nn.Module()
        self.attention.self = SelfAttention(config, weights, f"{name}.attention.self")
        self.attention.output = Output(config, weights, f"{name}.attention.output")
        self.intermediate = Intermediate(weights, f"{name}.intermediate")
        self.output = Output(config, weights, f"{name}.output")

    def forward(self, states: Tensor, attention_mask: Tensor | None = None) -> Tensor:
        """The mask is added to the attention's scores, as `backbones.additive_mask` makes it."""
        states = self.attention.output(self.attention.self(states, attention_mask), states)
        return self.output(self.intermediate(states), states)


class States(NamedTuple):
    """`hidden_states` begins with the embeddings, and is empty unless it was asked for."""

    last_hidden_state: Tensor
    hidden_states: list[Tensor]


class Bert(nn.Module):
    """The encoder, without BERT's pooler."""

    def __init__(self, config: Any, weights: Weights) -> None:
        super().__init__()
        self.config, self.embeddings = config, Embeddings(config, weights)
        self.encoder: Any = nn.Module()
        self.encoder.layer = nn.ModuleList(
            Layer(config, weights, f"encoder.layer.{at}") for at in range(config.num_hidden_layers)
        )

    @property
    def device(self) -> torch.device:
        """Where its weights lie."""
        return self.embeddings.word_embeddings.weight.device

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        output_hidden_states: bool = False,
    ) -> States:
        """`attention_mask` is [texts, pieces], and false for padding."""
        states, mask, kept = self.embeddings(input_ids, token_type_ids), None, []
        if attention_mask is not None and not attention_mask.all():
            hidden = ~attention_mask.bool()[:, None, None]
            mask = hidden.to(states.dtype) * torch.finfo(states.dtype).min
        for layer in self.encoder.layer:
            kept += [states] * output_hidden_states
            states = layer(states, mask)
        return States(states, kept + [states] * output_hidden_states)


def load_bert(folder: Path) -> Bert | None:
    """The folder's model, or None unless it is a plain BERT in one safetensors file."""
    config = SimpleNamespace(**json.loads((folder / "config.json").read_bytes()))
    usual: dict[str, object] = {"model_type": "bert", "hidden_act": "gelu"}
    usual |= {"position_embedding_type": "absolute", "is_decoder": False}
    is_plain = all(getattr(config, key, value) == value for key, value in usual.items())
    if not (is_plain and (path := folder / "model.safetensors").exists()):
        return None
    try:
        return Bert(
            config, {name.removeprefix("bert."): own for name, own in load_file(path).items()}
        )
    except (KeyError, AttributeError):  # Older names, or settings that are left to their defaults.
        return None


class FastTokenizer:
    """A `tokenizer.json`, called like transformers' tokenizers. Special tokens in a text are text.

    `full` loads transformers' own, for a call with a pair of texts or with a rarer option.
    """

    def __init__(
        self, backend: Tokenizer, special: Mapping[str, str], full: Callable[[], Any]
    ) -> None:
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True
        self._backend, self._full = backend, cache(full)
        self.cls_token_id, self.sep_token_id, self.mask_token_id, self.unk_token_id = (
            backend.token_to_id(special[name]) for name in SPECIAL_TOKENS
        )

    def __len__(self) -> int:
        return self._backend.get_vocab_size()

    def __call__(self, texts: str | Sequence[str], *pair: Any, **options: Any) -> Any:
        """`input_ids` and `offset_mapping`, of one text or of each of several."""
        if pair or options.keys() - USUAL_OPTIONS or options.get("return_attention_mask"):
            return self._full()(texts, *pair, **options)
        add_special_tokens = options.get("add_special_tokens", True)
        max_length = options["max_length"] if options.get("truncation") else None
        is_one, backend = isinstance(texts, str), self._backend
        given = [texts] if isinstance(texts, str) else list(texts)
        found = backend.encode_batch(given, add_special_tokens=add_special_tokens)
        rows: dict[str, list[list[Any]]] = {
            "input_ids": [each.ids for each in found],
            "offset_mapping": [e.offsets for e in found],
        }
        if max_length:  # Not by the backend's own setting, which all threads would share.
            last = int(add_special_tokens)
            for row in (row for own in rows.values() for row in own if len(row) > max_length):
                del row[max_length - last : len(row) - last]
        return {name: own[0] if is_one else own for name, own in rows.items()}

    def tokenize(self, text: str) -> list[str]:
        """The text's word pieces."""
        return self._backend.encode(text, add_special_tokens=False).tokens

    def convert_tokens_to_ids(self, token: str) -> int:
        """One piece's id, or that of the unknown piece."""
        found = self._backend.token_to_id(token)
        return cast(int, self.unk_token_id) if found is None else found


def load_fast_tokenizer(folder: Path, full: Callable[[], Any]) -> FastTokenizer | None:
    """The folder's tokenizer, or None unless transformers would use `tokenizer.json` as it is."""
    paths = folder / "tokenizer.json", folder / "tokenizer_config.json"
    if not all(map(Path.exists, paths)):
        return None
    config = json.loads(paths[1].read_bytes())
    kind, named = config.get("tokenizer_class"), [config.get(f"{n}_token") for n in SPECIAL_TOKENS]
    if kind not in ("BertTokenizer", "PreTrainedTokenizerFast") or not all(named):
        return None
    try:
        backend = Tokenizer.from_file(str(paths[0]))
    except Exception:  # It raises no narrower kind. transformers then says what is wrong.
        return None
    # For BERT, transformers believes these settings, and not the file's own.
    settings = {
        "lowercase": config.get("do_lower_case", True),
        "strip_accents": config.get("strip_accents"),
    }
    settings["handle_chinese_chars"] = config.get("tokenize_chinese_chars", True)
    if kind == "BertTokenizer" and any(
        getattr(backend.normalizer, name, ...) != value for name, value in settings.items()
    ):
        return None
    tokens = [each["content"] if isinstance(each, dict) else each for each in named]
    return FastTokenizer(backend, dict(zip(SPECIAL_TOKENS, tokens, strict=True)), full)
