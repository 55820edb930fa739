"""Each loss against its formula, worked out with plain floats."""

import math

import pytest
import torch

from core.multiexpan import losses

LEFT = [[1.0, 0.0], [0.0, 1.0], [-0.6, 0.8]]
RIGHT = [[0.8, 0.6], [0.6, 0.8], [-1.0, 0.0]]


def contrastive_by_hand(left, right, t=0.5, beta=1, tau=0.05):
    vectors, total = left + right, 0
    for at, anchor in enumerate(vectors):
        e = [
            math.exp(sum(x * y for x, y in zip(anchor, other, strict=True)) / t)
            for other in vectors
        ]
        partner = (at + len(left)) % len(vectors)
        others = [value for index, value in enumerate(e) if index not in (at, partner)]
        n = len(others)
        h = n * sum(x ** (1 + beta) for x in others) / sum(x**beta for x in others)
        total += math.log(
            1 + max((h - tau * n * e[partner]) / (1 - tau), n * math.exp(-1 / t)) / e[partner]
        )
    return total / len(vectors)


def test_masked_entity_loss_is_the_divergence_from_a_smoothed_target():
    p = torch.tensor([[0.7, 0.2, 0.1], [0.25, 0.25, 0.5]])
    first = 0.925 * math.log(0.925 / 0.7) + 0.0375 * (
        math.log(0.0375 / 0.2) + math.log(0.0375 / 0.1)
    )
    second = 0.925 * math.log(0.925 / 0.5) + 2 * 0.0375 * math.log(0.0375 / 0.25)
    assert losses.masked_entity_loss(p.log(), torch.tensor([0, 2])).item() == pytest.approx(
        (first + second) / 2, rel=1e-5
    )


@pytest.mark.parametrize("options", [{}, {"beta": 0, "tau": 0.3}])
def test_contrastive_loss(options):
    found = losses.contrastive_loss(torch.tensor(LEFT), torch.tensor(RIGHT), **options)
    assert found.item() == pytest.approx(contrastive_by_hand(LEFT, RIGHT, **options), rel=1e-5)


def test_contrastive_loss_meets_its_floor_with_a_finite_gradient():
    opposite = torch.tensor([[1.0, 0.0], [-1.0, 0.0]], requires_grad=True)
    loss = losses.contrastive_loss(opposite, opposite)
    loss.backward()
    assert loss.item() == pytest.approx(math.log(1 + 2 * math.exp(-2) / math.exp(2)), rel=1e-5)
    assert opposite.grad.isfinite().all()


def test_clustering_loss_contrasts_columns_and_rewards_using_every_cluster():
    left = torch.tensor([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1]])
    right = torch.tensor([[0.6, 0.3, 0.1], [0.2, 0.5, 0.3]])
    entropy = -sum(p * math.log(p) for p in [0.4, 0.5, 0.1, 0.4, 0.4, 0.2])
    expected = contrastive_by_hand(left.T.tolist(), right.T.tolist()) - entropy
    assert losses.clustering_loss(left, right).item() == pytest.approx(expected, rel=1e-5)


def test_clustering_loss_survives_columns_that_would_overflow():
    confident = torch.eye(2).repeat(500, 1).requires_grad_()
    losses.clustering_loss(confident, confident).backward()
    assert confident.grad.isfinite().all()


def test_distillation_is_the_divergence_from_a_teacher_that_learns_nothing_from_it():
    student, teacher = (torch.tensor([p]).log().requires_grad_() for p in ([0.5, 0.5], [0.9, 0.1]))
    loss = losses.distillation_loss(student, teacher)
    loss.backward()
    assert loss.item() == pytest.approx(0.9 * math.log(1.8) + 0.1 * math.log(0.2), rel=1e-5)
    assert teacher.grad is None


def test_the_teacher_follows_slowly():
    teacher, student = torch.nn.Linear(1, 1), torch.nn.Linear(1, 1)
    torch.nn.init.constant_(teacher.weight, 1)
    torch.nn.init.constant_(student.weight, 3)
    losses.update_teacher(teacher, student)
    assert teacher.weight.item() == pytest.approx(0.995 + 0.005 * 3)
