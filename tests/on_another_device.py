"""Trains, retrains and asks each sample's model: `python -m tests.on_another_device WORKSPACE`.

To torch, "cpu:0" is not "cpu": moving a tensor there copies it, as moving it to a card does. That
shows weights which were moved under inference mode, and moves whose result was dropped. It does not
show tensors of two devices in one sum.
"""

import sys

import numpy as np
import torch

from core.common import hardware
from core.common.language import unpack
from medrounds import Workspace
from medrounds.jobs import supervisor
from pages.tasks.patients.asking import OF_MAP, OF_MODEL, Asked
from pages.tasks.patients.insights import Insights
from pages.tasks.patients.map_insights import MapInsights
from tests.support import cancel_waiting_runs
from tests.tasks.patients.small import SMALL
from training import recipe

FEW_STEPS = {
    "entities": {"epochs": 1, "round_epochs": 1, "samples_per_entity": 1, "quick_steps": 2},
    "qa": {"epochs": 1, "most_steps": 4, "quick_steps": 2},
    "patients": SMALL | {"epochs": 2, "least_steps": 18, "quick_steps": 2},
}


def train_here(dataset, **settings):
    run = dataset.runs.start(
        "train", promote=True, options=FEW_STEPS[dataset.task.name], **settings
    )
    outcome = recipe.run(run.job, dataset.task.recipe)
    assert not outcome.error, unpack(outcome.error)
    assert run.job.curve()
    run.job.finish(outcome)
    supervisor.supervise(dataset.workspace, run.id)
    assert dataset.models.live().run_id == run.id


def ask_entities(dataset):
    assert len(dataset.expand(["warfarin", "heparin"]))


def ask_qa(dataset):
    explained = dataset.explain("感冒了嗓子疼吃什么好", "可以喝一点温热的粥")
    assert 0 < explained.probability < 1
    assert dataset.effects(explained)
    matcher = dataset.matcher()
    assert matcher.attention(explained) is not None
    assert len(dataset.ask("痛风可以喝啤酒吗"))


def ask_patients(dataset):
    asked = Asked(visit=1, prior=0, phrase="a hazy left effusion", x=0.5, y=0.5)
    for insights, asked_for in ((Insights, OF_MODEL), (MapInsights, OF_MAP)):
        for question in asked_for:
            assert getattr(insights(dataset, "Phantom 01", asked), question)()
    image = dataset.workspace.files.path(dataset.items()["image"][0])
    assert np.isfinite(dataset.attention(image, "nodule")).all()


if __name__ == "__main__":
    hardware.CPU = torch.device("cpu", 0)
    assert (tensor := torch.ones(1)).to(hardware.device()) is not tensor
    workspace = Workspace(sys.argv[1])
    cancel_waiting_runs(workspace)
    for task, ask in {"entities": ask_entities, "qa": ask_qa, "patients": ask_patients}.items():
        dataset = workspace.dataset(f"sample-{task}")
        train_here(dataset)
        train_here(dataset, quick=True)
        ask(dataset)
        print(task, "passed", flush=True)
