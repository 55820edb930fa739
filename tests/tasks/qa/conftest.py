import shutil
from pathlib import Path

import pandas as pd
import pytest

from core.kkbert import segmenter
from medrounds import Workspace
from medrounds.tasks.qa import sample
from tests.support import cancel_waiting_runs, require

PKUSEG = Path("/opt/medrounds-pkuseg")


@pytest.fixture(scope="package", autouse=True)
def no_pkuseg(tmp_path_factory):
    """The tests must not depend on which models their machine's user has fetched."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PKUSEG_HOME", str(tmp_path_factory.mktemp("pkuseg")))
        patch.delenv(segmenter.MODEL_VARIABLE, raising=False)
        yield


@pytest.fixture
def pkuseg(monkeypatch):
    require(PKUSEG.exists(), "pkuseg's model (.ci/install-pkuseg)")
    monkeypatch.setenv(segmenter.MODEL_VARIABLE, str(PKUSEG))
    return PKUSEG


@pytest.fixture(scope="package")
def tiny_bert(tmp_path_factory):
    """A folder with a random three-layer BERT that knows the sample's characters."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("bert")
    characters = sorted(set(sample.SOURCE.read_text("utf-8").lower()) - set(" \n"))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    BertTokenizer(vocab={piece: at for at, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(pieces), num_hidden_layers=3, initializer_range=0.2, **sizes)
    BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="package")
def trained_folder(trained_samples, tmp_path_factory):
    return trained_samples.put(tmp_path_factory.mktemp("qa"), "qa", own_cache=True)


@pytest.fixture
def trained(trained_folder, tmp_path):
    """The sample with version 1 live, in a workspace of this test's own."""
    return Workspace(shutil.copytree(trained_folder, tmp_path / "sample")).dataset("sample-qa")


@pytest.fixture
def untrained(workspace):
    [dataset] = workspace.import_samples("qa")
    cancel_waiting_runs(workspace)
    return dataset


@pytest.fixture
def write_table(tmp_path):
    def write(name, rows, columns=None, **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        pd.DataFrame(rows, columns=columns).to_csv(
            path, index=False, header=bool(columns), **options
        )
        return path

    return write
