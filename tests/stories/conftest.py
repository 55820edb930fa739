import shutil

import pytest
from PIL import Image, ImageOps

from core.common.progress import silent
from medrounds import Workspace
from medrounds.stories import sample
from medrounds.stories.story import Stories
from medrounds.tasks.patients import sample as phantoms
from tests.support import cancel_waiting_runs

WARD = """image,patient,date,view,sex,patient_name,report
scan-1.jpg,ZK-4471,2021-03-01,PA,F,Abara^Ngozi,Small effusion.
scan-2.jpg,ZK-4471,2021-03-15,PA,F,Abara^Ngozi,"Ngozi (ZK-4471) seen 15/03/2021 at \
Fernhill. The effusion is larger. <img src=x onerror=alert(1)>"
"""


@pytest.fixture(scope="package")
def samples_folder(trained_samples_folder, tmp_path_factory):
    """All three samples with live models, and one more patient whose records are full of identifiers."""
    parent = tmp_path_factory.mktemp("stories")
    workspace = Workspace(shutil.copytree(trained_samples_folder, parent / "all", symlinks=True))
    add_ward_patient(workspace, parent / "ward")
    return workspace.folder


def add_ward_patient(workspace, folder):
    phantoms.write(folder / "drawn", patients=1)
    (folder / "set").mkdir()
    for visit in (1, 2):
        mirrored = ImageOps.mirror(Image.open(folder / "drawn" / f"images/01-{visit}-frontal.jpg"))
        mirrored.save(folder / "set" / f"scan-{visit}.jpg", comment="Abara")
    (folder / "set" / "manifest.csv").write_text(WARD)
    workspace.import_dataset("patients", folder / "set", name="sample-patients", progress=silent)
    cancel_waiting_runs(workspace)


@pytest.fixture(scope="package")
def told_folder(samples_folder, tmp_path_factory):
    """With the sample story (1), and a story (2) of the ward's patient, a pair and an expansion."""
    folder = shutil.copytree(samples_folder, tmp_path_factory.mktemp("told") / "all", symlinks=True)
    sample.make(workspace := Workspace(folder))
    story = Stories(workspace).create("Rounds on ZK-4471")
    patients, pairs, entities = (
        workspace.dataset(f"sample-{task}") for task in ("patients", "qa", "entities")
    )
    story.pin(patients, "ZK-4471", finding="Pleural effusion", note="Ask Dr Okafor about Abara.")
    story.pin(pairs, "s1")
    story.pin(entities, entities.classes.walk()[-1][0].key)
    return folder


@pytest.fixture
def told(told_folder, tmp_path):
    return Workspace(shutil.copytree(told_folder, tmp_path / "told", symlinks=True))


@pytest.fixture
def story(told):
    return Stories(told).get(2)
