import shutil

import pytest

from medrounds import Workspace


@pytest.fixture(scope="package")
def samples(trained_samples_folder, tmp_path_factory):
    """The three samples with version 1 live. Tests leave it so."""
    folder = tmp_path_factory.mktemp("pipeline") / "workspace"
    return Workspace(shutil.copytree(trained_samples_folder, folder, symlinks=True))


@pytest.fixture
def own_samples(trained_samples_folder, tmp_path):
    """The same, for a test that changes it."""
    return Workspace(shutil.copytree(trained_samples_folder, tmp_path / "own", symlinks=True))
