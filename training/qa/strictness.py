"""Learns from judged confusions how far behind the best answer Ask should still say “match”.

A search finds answers that all beat a random one by far, so the threshold accepts nearly all. Only
people can say whether those runners-up are fair replies. Held-out matches say how strict is too strict.
"""

import numpy as np
import pandas as pd

from core.kkbert.calibration import log_odds_of
from core.kkbert.injection import SIDES
from core.kkbert.predictor import Matcher
from core.kkbert.retrieval import AnswerPool
from training.job import Job
from training.qa.data import sample_by_question
from training.qa.rivals_fit import rival_matches

MOST_JUDGEMENTS, MOST_ASKED = 1000, 200
PRIOR_FAIR_REPLIES = 10
SHORTLISTED, SHOWN = 15, 10
MOST_REJECTED, MOST_LOST = 0.6, 0.1
"""Of the wrong and of the right answers that Ask accepts. Past these, it gains little for much."""


def fit_strictness(job: Job, matcher: Matcher, train: pd.DataFrame, dev: pd.DataFrame) -> float:
    """`Calibration.strictness` for a model that is calibrated otherwise."""
    share = share_wrong(job, matcher, train)
    right = sample_by_question(dev[dev["label"] == 1], MOST_ASKED)
    if not share or right.empty:
        return 0.0
    found = _accepted(job, matcher, right, rival_matches(train))
    is_right = found.index.isin(right.set_index(list(SIDES)).index)
    runners_up = found[~is_right & np.isfinite(found)]
    if runners_up.empty or not is_right.any():
        return 0.0
    return min(
        runners_up.quantile(share * MOST_REJECTED),
        np.quantile(found[is_right], MOST_LOST, method="lower"),
    )


def share_wrong(job: Job, matcher: Matcher, train: pd.DataFrame) -> float:
    """Of the runners-up that people judged. A fair one is a question's second match."""
    matches = train[train["label"] == 1].sort_values("judged", kind="stable")
    fair = (matches.duplicated("asked") & matches["judged"]).sum()
    rejected = train[(train["label"] == 0) & (train["judged"] | train["hard"])]
    is_known = rejected["mined"] | rejected["hard"]
    others = rejected.loc[~is_known, list(SIDES)][-MOST_JUDGEMENTS:].to_numpy()
    is_accepted = matcher.score(others, job.progress) >= matcher.calibration.threshold
    wrong = is_known.sum() + is_accepted.sum()
    return float(wrong / (wrong + fair + PRIOR_FAIR_REPLIES))


def _accepted(job: Job, matcher: Matcher, right: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    """For each answer that Ask accepts for `right`'s questions, the strictness that would reject it."""
    pool = AnswerPool(matcher, sorted({*right["answer"], *others["answer"]}), job.progress)
    found = pool.ranked(right["question"].unique().tolist(), SHORTLISTED, job.progress)
    found = found[found["match"]].groupby("question").head(SHOWN).set_index(list(SIDES))
    score = pd.Series(log_odds_of(found["probability"].to_numpy()), found.index)
    behind = score.groupby("question").transform("max") - score
    room = score - log_odds_of(matcher.calibration.threshold)
    return (room / behind).where(behind > 0, np.inf)
