"""A profile's pretrained models: into the Hugging Face cache, and from there into a folder."""

import json
import shutil
from pathlib import Path

from core.common.backbone_files import Backbone, fetch, image_source
from core.common.errors import UserError
from core.common.files import file_digest
from core.common.language import tr, tr_noop
from core.common.progress import Progress, in_steps
from medrounds.data.fetching.catalogue import RemoteFile
from medrounds.data.fetching.copying import Origin, writing

HASHES = "sha256.json"


def install(profile: str, origin: Origin, progress: Progress) -> list[Backbone]:
    """Put the profile's models into the cache, from the Hub or from a saved folder."""
    if origin.folder:
        _take(origin.folder, origin, progress)
    return [
        fetch(name) for [name] in in_steps(_names(profile), 1, tr_noop("Downloading"), progress)
    ]


def save(profile: str, folder: Path, origin: Origin, progress: Progress) -> None:
    """In the cache's layout, without its links, and with nothing else that it holds."""
    installed, hashes = install(profile, origin, progress), {}
    for done, backbone in enumerate(installed):
        progress(tr_noop("Copying"), done, len(installed))
        repository = backbone.folder.parents[1]
        # The reference comes last, since it is what makes a snapshot count.
        for file in [*backbone.files, repository / "refs/main"]:
            path = file.relative_to(repository.parent).as_posix()
            with writing(folder):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / path)
            hashes[path] = file_digest(file)
    with writing(folder):
        (folder / HASHES).write_text(json.dumps(hashes, indent=1))


def _take(folder: Path, origin: Origin, progress: Progress) -> None:
    from huggingface_hub import constants
    from pydantic import TypeAdapter

    cache = Path(constants.HF_HUB_CACHE).resolve()
    try:
        hashes = TypeAdapter(dict[str, str]).validate_json((folder / HASHES).read_bytes())
        if not all((cache / path).parent.resolve().is_relative_to(cache) for path in hashes):
            raise ValueError(HASHES)
    except (OSError, ValueError) as error:
        raise UserError(
            tr("{path} is missing or damaged. Save the folder again.", path=folder / HASHES)
        ) from error
    # What is here stays: versions that were trained on it must keep their backbone's weights.
    missing = [path for path in hashes if not (cache / path).exists()]
    origin.copy([RemoteFile("", path, 0, hashes[path]) for path in missing], cache, progress)


def _names(profile: str) -> list[str]:
    """The Hub repositories of every backbone that the profile may use."""
    from core.kkbert.settings import PROFILES as QA
    from core.medst.settings import PROFILES as PATIENTS
    from core.multiexpan.settings import PROFILES as ENTITIES

    entities, patients = ENTITIES[profile], PATIENTS[profile]
    choosers = entities.for_contexts, entities.for_names, entities.for_text
    texts = [choose(chinese) for choose in choosers for chinese in (False, True)]
    texts += [QA[profile].backbone, patients.text_backbone, patients.for_chinese().text_backbone]
    images = entities.picture_backbone, entities.tile_backbone, patients.image_backbone
    return list(dict.fromkeys([*texts, *map(image_source, images)]))
