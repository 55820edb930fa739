"""Downloads, from a server on loopback that has the original hosts' paths."""

from functools import partial
from pathlib import PurePath

import pandas as pd
import pytest

from medrounds import UserError
from medrounds.data.fetching import catalogue, copying
from tests.data.files import write_zip
from tests.support import cli, real_data


def test_the_licence_comes_first_and_then_the_pinned_files(workspace, mirror):
    mirror.hold_real("bc5cdr", real_data("entities/native/bc5cdr"))
    command = ["fetch", "bc5cdr", "--mirror", mirror.url]
    refused = cli(workspace.folder, *command, input="")
    assert refused.returncode and "Licence: Public Domain" in refused.stderr
    assert "Credit: BioCreative" in refused.stderr and not mirror.requests

    assert cli(workspace.folder, *command, "--yes").returncode == 0
    dataset = workspace.dataset("bc5cdr")
    assert dataset.table("sentences")["doc"].nunique() == 1500
    assert "BioCreative" in dataset.models.data_licence
    assert not any((workspace.folder / "incoming/public").iterdir())


def test_a_changed_or_missing_file_imports_nothing_and_a_second_try_goes_on(
    workspace, mirror, monkeypatch
):
    monkeypatch.setattr(copying, "RETRIES", 0)
    last = mirror.hold_real("bc5cdr", real_data("entities/native/bc5cdr"))[-1]
    fetch = partial(workspace.fetch, "bc5cdr", accept_licence=True, mirror=mirror.url)
    content = last.read_bytes()
    last.write_bytes(content + b"\n")
    with pytest.raises(UserError, match="its SHA-256 differs"):
        fetch()
    last.unlink()
    with pytest.raises(UserError, match="HTTP 404"):
        fetch()
    assert not workspace.datasets()
    last.write_bytes(content)
    mirror.requests.clear()
    assert fetch(name="abstracts").name == "abstracts"
    assert len(mirror.requests) == 1


def test_toyhom(workspace, mirror):
    mirror.hold_real("toyhom", real_data("qa/toyhom"))
    dataset = workspace.fetch("toyhom", accept_licence=True, mirror=mirror.url)
    assert (dataset.labels()["value"] == "match").sum() > 7000


@pytest.mark.parametrize("name", ["hannover", "cohen"])
def test_radiographs(workspace, mirror, monkeypatch, name):
    """The images at hand are reduced copies, so they stand in under the original names."""
    folders = sorted(real_data("xray").glob(f"{name}*"))
    images = {path.stem: path for folder in folders for path in (folder / "images").iterdir()}
    listed = catalogue.remote_files(name)
    contents = {file: images[PurePath(file.path).stem].read_bytes() for file in listed[1::20]}
    if name == "hannover":
        rows = (folders[0] / "data.csv").read_text().splitlines()
        kept = [row for row in rows if any(PurePath(file.path).stem in row for file in contents)]
        table = "\n".join([rows[0], *kept])
    else:
        rows = pd.concat(pd.read_csv(folder / "metadata.csv", dtype=str) for folder in folders)
        original = {PurePath(file.path).stem: PurePath(file.path).name for file in listed}
        rows["filename"] = [original[PurePath(each).stem] for each in rows["filename"]]
        table = rows.to_csv(index=False)
    contents = {listed[0]: table.encode()} | contents
    pinned = [
        file._replace(sha256=mirror.hold(file.url, each)[1]) for file, each in contents.items()
    ]
    monkeypatch.setattr(catalogue, "remote_files", lambda name: pinned)
    dataset = workspace.fetch(name, accept_licence=True, mirror=mirror.url)
    assert dataset.item_count() == len(pinned) - 1
    assert not any("skipped" in note for note in dataset.import_notes)
    assert name != "cohen" or dataset.items()["license"].str.contains("CC BY").all()


def test_the_pkuseg_model_is_unpacked_where_the_segmenter_looks(
    workspace, mirror, monkeypatch, tmp_path
):
    from spacy_pkuseg.config import config

    from core.kkbert.segmenter import medicine_folder

    monkeypatch.setenv("PKUSEG_HOME", str(tmp_path / "home"))
    model = write_zip(tmp_path / "m.zip", {"weights.npz": "w", "features.pkl": "f"}).read_bytes()
    _, digest = mirror.hold(config.model_urls["medicine"], model)
    monkeypatch.setitem(config.model_hash, "medicine", digest)
    workspace.fetch("pkuseg", accept_licence=True, mirror=mirror.url)
    assert (medicine_folder() / "weights.npz").read_text() == "w"


def test_every_listed_file_is_pinned():
    for name in (name for name, source in catalogue.SOURCES.items() if source.task):
        assert (files := catalogue.remote_files(name))
        assert len({file.path for file in files}) == len(files)
        assert all(len(file.sha256) == 64 and len(file.url.split("/")[5]) == 40 for file in files)
