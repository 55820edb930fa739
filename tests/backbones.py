"""A backbone that reads every word as unknown, as the first release's could."""

import shutil

from core.common.backbone_files import fetch

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def without_vocabulary(folder, pieces=30522):
    """MiniLM with the special tokens at ids 0 to 4, and other pieces that occur in no text."""
    from transformers import BertTokenizer

    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    names = [*special, *(f"[unused{at}]" for at in range(pieces - len(special)))]
    BertTokenizer(vocab={name: at for at, name in enumerate(names)}).save_pretrained(folder)
    for name in ("config.json", "model.safetensors"):
        (folder / name).symlink_to(fetch(MINILM).folder / name)
    return str(folder)


def give_vocabulary(folder):
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(fetch(MINILM).folder / name, folder / name)
