"""A pretrained backbone's files, whole on this machine. Finding them needs no torch.

This is the only module that downloads a model. Everything else loads from the folder that it gives.
"""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from core.common.errors import UserError
from core.common.files import file_digest, text_digest
from core.common.language import tr

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
OPTIONAL = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")
VOCABULARIES = (
    *("tokenizer.json", "vocab.txt", "vocab.json"),
    *("sentencepiece.bpe.model", "spiece.model", "spm.model"),
)
WEIGHTS = (
    *("model.safetensors", "model.safetensors.index.json"),
    *("pytorch_model.bin", "pytorch_model.bin.index.json"),
)
"""Only the first of these that a model has is used."""
TIMM_HUB, TIMM_FOLDER = "hf-hub:", "local-dir:"
TIMM_WEIGHTS = (".safetensors", ".pth", ".tar", ".bin")


@dataclass(frozen=True)
class Backbone:
    """A model's folder, with all the files that it takes to load it."""

    name: str
    folder: Path

    @property
    def files(self) -> list[Path]:
        """The files that decide the model's outputs: settings, tokenizer and weights."""
        names = [CONFIG, *OPTIONAL, PREPROCESSOR, *VOCABULARIES, *_weight_files(self.folder)]
        return [self.folder / name for name in names if (self.folder / name).is_file()]

    @property
    def hashes(self) -> dict[str, str]:
        """The SHA-256 of each of `files`, by file name."""
        return {path.name: _sha256(path.resolve(), path.stat().st_mtime_ns) for path in self.files}

    @property
    def digest(self) -> str:
        """One hash of all `files`, by which the model's cached outputs are keyed."""
        return text_digest(json.dumps(self.hashes))


def fetch(name: str) -> Backbone:
    """The model with this Hugging Face name or in this folder, downloaded if it is not whole.

    A whole copy on disk is used without asking the network, so its weights never change unasked.
    """
    if found := on_disk(name):
        return found
    if (folder := _own_folder(name)) is None:
        folder = _download(name)
    if missing := _missing(folder):
        raise UserError(
            tr(
                "The model “{name}” is incomplete: it has no {files}.",
                name=name,
                files=", ".join(missing),
            )
        )
    return Backbone(name, folder)


def on_disk(name: str) -> Backbone | None:
    """Like `fetch`, but None where that would download or fail."""
    folder = _own_folder(name) or _cached_folder(name)
    return Backbone(name, folder) if folder and not _missing(folder) else None


def weights_on_disk(name: str) -> Path | None:
    """The model's folder if its weights are on this machine, even without its tokenizer."""
    folder = _own_folder(name) or _cached_folder(name)
    return folder if folder and set(_missing(folder)) <= {VOCABULARIES[0]} else None


def is_timm_name(name: str) -> bool:
    """Whether the name of an image backbone is one that timm reads, and not transformers."""
    return name.startswith((TIMM_HUB, TIMM_FOLDER)) or not ("/" in name or Path(name).is_dir())


def image_source(name: str) -> str:
    """What `fetch` takes for an image backbone: timm's own names become their Hub repository."""
    if not is_timm_name(name) or name.startswith((TIMM_HUB, TIMM_FOLDER)):
        return name
    # Most of timm's models lie under their own name, and importing timm to ask takes seconds.
    if "." in name and _cached_folder(f"timm/{name}"):
        return f"timm/{name}"
    import timm

    if not (
        timm.is_model_pretrained(name) and (repository := timm.get_pretrained_cfg(name).hf_hub_id)
    ):
        raise UserError(tr("timm has no pretrained model “{name}”.", name=name))
    return repository


def _own_folder(name: str) -> Path | None:
    folder = Path(name.removeprefix(TIMM_FOLDER))
    is_path = name.startswith(TIMM_FOLDER) or folder.is_absolute() or folder.is_dir()
    return folder if is_path else None


def _cached_folder(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(name.removeprefix(TIMM_HUB), CONFIG)
    except HFValidationError as error:
        raise _unavailable(name, None, error) from error
    return Path(config).parent if isinstance(config, str) else None


def _download(name: str) -> Path:
    """Complete the cached snapshot at its own commit, or else take the newest."""
    from huggingface_hub import hf_hub_download, list_repo_files
    from huggingface_hub.utils import httpx

    repository, folder = name.removeprefix(TIMM_HUB), _cached_folder(name)
    try:
        folder = folder or Path(hf_hub_download(repository, CONFIG)).parent
        offered = list_repo_files(repository, revision=folder.name)
        weights = [file for file in WEIGHTS if file in offered][:1]
        # Optional files come first, so an interrupted download always lacks a required one.
        for file in (*OPTIONAL, PREPROCESSOR, *VOCABULARIES, *weights):
            if file in offered:
                hf_hub_download(repository, file, revision=folder.name)
        for file in _weight_files(folder):
            hf_hub_download(repository, file, revision=folder.name)
    except (OSError, RuntimeError, ValueError, httpx.HTTPError) as error:
        raise _unavailable(name, folder, error) from error
    return folder


def _missing(folder: Path) -> list[str]:
    """The required files that the folder lacks. Of several that would do, the usual one."""
    if not (folder / CONFIG).is_file():
        return [CONFIG]
    config, required = _read_json(folder / CONFIG), _weight_files(folder) or [WEIGHTS[0]]
    if "vocab_size" in config:
        if not any((folder / name).is_file() for name in VOCABULARIES):
            required.insert(0, VOCABULARIES[0])
    elif "model_type" in config:  # An image model of transformers. timm's have no such key.
        required.insert(0, PREPROCESSOR)
    return [name for name in required if not (folder / name).is_file()]


def _weight_files(folder: Path) -> list[str]:
    """The file of weights that will be loaded, or an index and the shards that it names."""
    found = next((name for name in WEIGHTS if (folder / name).is_file()), None)
    if found is None:
        return sorted(
            path.name
            for end in TIMM_WEIGHTS
            for path in folder.glob(f"*{end}")
            if path.is_file() and "-of-" not in path.name
        )
    if found.endswith(".json"):
        return [found, *sorted(set(_read_json(folder / found)["weight_map"].values()))]
    return [found]


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(path, error) from error


@lru_cache(maxsize=256)
def _sha256(path: Path, modified: int) -> str:
    # The Hub's cache names a large file by its SHA-256, which saves reading it.
    is_named = "blobs" in path.parts[-3:-1] and len(path.name) == 64
    return path.name if is_named else file_digest(path)


def damaged(path: Path, error: Exception) -> UserError:
    """The error for a model's file or folder that is there, but cannot be loaded."""
    return UserError(
        tr(
            "The model at {path} cannot be loaded ({cause}). If it was downloaded, delete its "
            "“models--” folder, and it will be downloaded again.",
            path=path,
            cause=_first_line(error),
        )
    )


def _unavailable(name: str, folder: Path | None, error: Exception) -> UserError:
    if folder:
        return UserError(
            tr(
                "This machine's copy of the model “{name}” lacks {files}, which could not be "
                "downloaded ({cause}). Connect to huggingface.co and try again, or bring the "
                "files with “medrounds fetch backbones --from”.",
                name=name,
                files=", ".join(_missing(folder)),
                cause=_first_line(error),
            )
        )
    return UserError(
        tr(
            "The model “{name}” is not on this machine and could not be downloaded ({cause}). "
            "Check its name and the connection to huggingface.co, or name a folder that holds it.",
            name=name,
            cause=_first_line(error),
        )
    )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
