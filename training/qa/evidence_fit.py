"""Fits the evidence model's logistic regression, with cross-validated predictions."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from core.kkbert.evidence import EvidenceModel

FOLDS = 5
INVERSE_PENALTY = 0.1


def fit_evidence(
    evidence: EvidenceModel,
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    groups: pd.Series,
) -> np.ndarray:
    """Set the evidence's weights from all the rows, and return each row's out-of-fold log-odds."""
    centres, spreads = features.mean(0, dtype=float), features.std(0, dtype=float)
    # A feature that hardly varies here must not be blown up when a new pair differs in it.
    spreads = np.maximum(spreads, 0.01)
    scaled = (features - centres) / spreads

    def fit(rows: np.ndarray) -> np.ndarray:
        if len(np.unique(labels[rows])) < 2:
            return np.zeros(scaled.shape[1] + 1)
        model = LogisticRegression(C=INVERSE_PENALTY, solver="newton-cholesky")
        model.fit(scaled[rows], labels[rows], weights[rows])
        return np.append(model.coef_, model.intercept_)

    folds, out_of_fold = pd.factorize(groups)[0] % FOLDS, np.zeros(len(labels))
    for fold in np.unique(folds):
        line = fit(folds != fold)
        out_of_fold[folds == fold] = scaled[folds == fold] @ line[:-1] + line[-1]
    evidence.centres, evidence.weights = centres, fit(folds >= 0) / np.append(spreads, 1)
    return out_of_fold
