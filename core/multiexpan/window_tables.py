"""Builds what the window search needs from a trained entity head, a few entities at a time."""

import numpy as np
import torch

from core.common.hardware import device
from core.multiexpan.window import WindowSearch, WindowTables
from core.search import VectorIndex

LOGITS_AT_ONCE = 4_000_000


@torch.inference_mode()
def build_window_search(
    weight: np.ndarray, bias: np.ndarray, features: np.ndarray, entities: np.ndarray
) -> WindowSearch:
    """`features` holds each sample's u, and `entities`, in ascending order, whose sample it is."""
    count = len(weight)
    head = np.column_stack([weight, bias]).astype(np.float32)
    features = np.column_stack([features, np.ones(len(features), np.float32)])
    ends = np.bincount(entities, minlength=count).cumsum()
    queries = np.zeros_like(head)
    normalisers = np.zeros(len(features), np.float32)
    log_p_sum, log_p_own = np.zeros(count), np.zeros(count)

    head_rows = torch.from_numpy(head).to(device())
    start = 0
    while start < len(features):
        stop = ends[entities[min(start + LOGITS_AT_ONCE // count, len(features) - 1)]]
        owners, owner_of, sizes = np.unique(
            entities[start:stop], return_inverse=True, return_counts=True
        )
        averaging = (owner_of == np.arange(len(owners))[:, None]) / sizes[:, None]
        mean = head_rows.new_tensor(averaging)
        u = head_rows.new_tensor(features[start:stop])
        logits = u @ head_rows.T
        normaliser = logits.logsumexp(1)
        deviation = (mean @ logits).std(1, correction=0, keepdim=True).clamp(min=1e-9)
        log_p = (mean @ logits.sub_(normaliser[:, None]).exp_()).clamp(min=1e-37).log()
        normalisers[start:stop] = normaliser.cpu().numpy()
        queries[owners] = (mean @ u / deviation).cpu().numpy()
        log_p_sum[owners] = log_p.sum(1, dtype=torch.float64).cpu().numpy()
        log_p_own[owners] = log_p.cpu().numpy()[np.arange(len(owners)), owners]
        start = stop
    tables = WindowTables(head, queries, features, ends, normalisers, log_p_sum, log_p_own)
    return WindowSearch(tables, VectorIndex.build(head))
