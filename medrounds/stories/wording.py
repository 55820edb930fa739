"""A case in plain words, in the reader's language."""

from core.common.language import tr, tr_noop, trn
from core.medst.questions import title
from medrounds.stories.case import Ask, Case, Worth

ANSWERS = {
    "present": tr_noop("Yes"),
    "absent": tr_noop("No"),
    "match": tr_noop("Yes"),
    "no_match": tr_noop("No"),
    "member": tr_noop("Yes"),
    "not_member": tr_noop("No"),
    "improving": tr_noop("Better"),
    "stable": tr_noop("The same"),
    "worsening": tr_noop("Worse"),
    "unsure": tr_noop("Not sure"),
}
STANDINGS = {
    "typical": tr_noop("A typical case"),
    "failing": tr_noop("A case it gets wrong"),
    "best": tr_noop("One of its best cases"),
    None: tr_noop("Chosen by the presenter"),
}
BASELINES = {
    "TF-IDF": tr_noop("simple word matching"),
    "Always no": tr_noop("always saying no"),
    "Frozen backbone with a probe": tr_noop("a simple classifier on general image features"),
    "Usual location": tr_noop("always pointing at the usual place"),
    "Chance": tr_noop("guessing"),
}
VERDICTS = {
    "better": tr_noop("{comparison}, so it does better."),
    "worse": tr_noop("{comparison}, so it does worse."),
    "within noise": tr_noop("{comparison}; any gap may be chance."),
    "too few labels": tr_noop("{comparison}; that is too few to tell them apart."),
}

MEASURED = {
    "patients": tr_noop(
        "In {units} kept out of training, this model ranked a visit with {finding} above one "
        "without {model} of the time"
    ),
    "qa": tr_noop(
        "For {units} kept out of training, this model judged {model} of the answers correctly"
    ),
    "entities": tr_noop(
        "Across {units}, with the answers kept out of training, this model’s first ten "
        "suggestions made {model} of the possible hits"
    ),
}


def answer(value: str | None) -> str:
    return tr("No label") if value is None else tr(ANSWERS[value])


def question(ask: Ask) -> str:
    match ask.topic:
        case "finding":
            return tr("Is there any {finding}?", finding=title(ask.about))
        case "change":
            return tr("How has it changed since the earlier visit?")
        case "pair":
            return tr("Does this answer fit the question?")
    return tr("Does {name} belong?", name=ask.about)


def headline(case: Case) -> str:
    if case.task != "entities":
        return question(case.asks[0])
    if case.about:
        return tr("Which of these belong in “{name}”?", name=case.about)
    return tr("Which of these belong with the examples?")


def tally(case: Case) -> str:
    labels = [ask.label for ask in case.asks]
    right, unknown = labels.count("member"), labels.count(None)
    return tr(
        "The model suggests all {count}. By the labels: {right} right, {wrong} wrong, "
        "{unknown} not judged.",
        count=len(labels),
        right=right,
        wrong=len(labels) - right - unknown,
        unknown=unknown,
    )


def score(ask: Ask) -> str:
    if ask.score is None or ask.threshold is None:
        return ""
    return tr(
        "Its score is {score:.0f} out of 100. It says yes above {threshold:.0f}.",
        score=100 * ask.score,
        threshold=100 * ask.threshold,
    )


def fairness(case: Case) -> str:
    if case.is_held_out:
        return tr("It was never told the answer to this case.")
    return tr("It may have been told this answer in training, so being right here proves little.")


def worth(case: Case) -> str:
    """One sentence on how often the pinned version is right, against the baseline."""
    if (found := case.worth) is None:
        return tr(
            "Nobody knows yet how often this model is right: it has no held-out score for this."
        )
    return _judged(MEASURED[case.task], found, case.task, title(case.about))


def map_worth(found: Worth | None) -> str:
    if found is None:
        return tr("Nobody has measured whether this map points at the right place.")
    pointed = tr_noop(
        "In {units} kept out of training, the map pointed at the finding {model} of the time"
    )
    return _judged(pointed, found)


def change_worth(found: Worth | None) -> str:
    if found is None:
        return tr("Its sense of change has not been measured.")
    right = tr_noop(
        "Averaged over better, same and worse, it gets {model} of held-out changes right"
    )
    return _judged(right, found)


def _judged(claim: str, found: Worth, task: str = "patients", finding: str = "") -> str:
    units = {
        "patients": trn("{count:,} patient", "{count:,} patients", found.units),
        "qa": trn("{count:,} question", "{count:,} questions", found.units),
        "entities": trn("{count:,} class", "{count:,} classes", found.units),
    }
    comparison = tr(
        "{claim}, against {baseline:.0%} for {name}",
        claim=tr(claim, units=units[task], finding=finding, model=f"{found.model:.0%}"),
        baseline=found.baseline,
        name=tr(BASELINES.get(found.baseline_name, found.baseline_name)),
    )
    return tr(VERDICTS[found.verdict], comparison=comparison)
