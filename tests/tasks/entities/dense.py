"""ProbExpan's expansion as its paper states it, over two V×V tables, to check the index form."""

import numpy as np


def dense_tables(weight, bias, features, entities):
    """P, the mean distribution of each entity, and Z, its standardised mean log-distribution."""
    count = len(weight)
    p, z = np.zeros((count, count), np.float32), np.zeros((count, count), np.float32)
    ends = np.bincount(entities, minlength=count).cumsum()
    for first in range(0, count, 100):
        offset = ends[first - 1] if first else 0
        log_p = features[offset : ends[min(first + 100, count) - 1]] @ weight.T + bias
        log_p -= log_p.max(1, keepdims=True)
        log_p -= np.log(np.exp(log_p).sum(1, keepdims=True))
        for entity, own in enumerate(
            np.split(log_p, ends[first : first + 100] - offset)[:-1], first
        ):
            p[entity], mean = np.exp(own).mean(0), own.mean(0)
            z[entity] = (mean - mean.mean()) / mean.std()
    return p, z


def window_weight(position):
    return 1000 if position <= 41 else 500 if position <= 75 else 300


def rerank_weight(position):
    return 1600 if position <= 20 else 900 if position <= 35 else 600 if position <= 70 else 150


def divergence(p, candidate, members, weight):
    anchor = np.ones(len(p))
    anchor[candidate] = len(p) * p[candidate, candidate]
    anchor[members] = [weight(position) for position in range(1, len(members) + 1)]
    anchor /= anchor.sum()
    return (anchor * np.log(anchor / p[candidate])).sum()


def dense_expand(p, z, seeds, count):
    members, g = list(seeds), z[seeds].sum(0)
    for r in range(count):
        size = 1 if r < 20 else 1 + r // 8 if r < 50 else 1 + 5 * r // 32 if r < 100 else 1
        window = [e for e in np.argsort(-g)[: size + len(members)].tolist() if e not in members][
            :size
        ]
        members.append(
            min(window, key=lambda entity: divergence(p, entity, members, window_weight))
        )
        g += z[members[-1]]
    added = members[len(seeds) :]
    by_divergence = sorted(added, key=lambda entity: divergence(p, entity, members, rerank_weight))
    return sorted(
        added, key=lambda e: (-9 / (added.index(e) + 1) - 1 / (by_divergence.index(e) + 1), e)
    )


def synthetic_head(count, width, samples, classes, seed=0):
    """A made-up entity head with class structure, and its samples' features and entities."""
    random = np.random.default_rng(seed)

    def noise(rows):
        return random.standard_normal((rows, width), np.float32) / width**0.5

    weight = noise(classes)[np.arange(count) % classes] + noise(count)
    entities = np.repeat(np.arange(count), samples)
    features = 3 * (weight[entities] + 2 * noise(len(entities)))
    return weight, 0.1 * random.standard_normal(count, np.float32), features, entities
