"""QA's logged questions and verdicts in the user's words."""

from core.common.language import tr, tr_noop
from core.kkbert import questions
from core.kkbert.injection import Verdict
from pages.widgets.labeler import Choice

CHOICES = [
    Choice(tr_noop("Match"), [questions.MATCH], "yes"),
    Choice(tr_noop("No match"), [questions.NO_MATCH], "no"),
    Choice(tr_noop("Hard negative"), [questions.HARD_NEGATIVE], "warn"),
]
LABELS = {
    questions.MATCH: tr_noop("Label: match"),
    questions.NO_MATCH: tr_noop("Label: no match"),
    questions.HARD_NEGATIVE: tr_noop("Label: hard negative"),
    None: tr_noop("No label"),
}
ORIGINS = {
    "extracted": tr_noop("extracted"),
    "graph": tr_noop("from the graph"),
    "annotator": tr_noop("from an annotator"),
}
SOURCES = {
    "base": tr_noop("every pair's start"),
    "network": tr_noop("meaning"),
    "wording": tr_noop("repeated wording"),
    "associations": tr_noop("words that go together"),
    "rivals": tr_noop("how many other texts these suit"),
    "judgement": tr_noop("a person's judgement"),
    "behind": tr_noop("behind the best answer"),
}
REASONS = {
    Verdict.WRONG_HERE: tr_noop("Marked wrong here, or switched off"),
    Verdict.WRONG_EVERYWHERE: tr_noop("Marked wrong everywhere"),
    Verdict.OVER_CAP: tr_noop("The head already has its most tails"),
    Verdict.REPEATED: tr_noop("The same tail is already injected"),
    Verdict.INSIDE_HEAD: tr_noop("The tail occurs only inside the head itself"),
    Verdict.ABSENT: tr_noop("The tail is in neither the question nor the answer"),
}


def describe_question(question: str, texts: tuple[str, str] = ("", "")) -> str:
    """A short name for any logged question. `texts` is the pair, which keywords point into."""
    if place := questions.KEYWORD.find(question):
        return tr("Keyword “{keyword}”", keyword=texts[place.side][place.start : place.end])
    if triple := questions.TRIPLE.find(question):
        return tr("Triple {triple}", triple=triple)
    if question in questions.TERM:
        return tr("Keyword “{keyword}”", keyword=questions.TERM.subject(question))
    if question in questions.SYNONYM:
        return tr("Synonym “{alias}”", alias=questions.SYNONYM.subject(question))
    return tr("Match") if question == questions.LABEL else question


def describe_answer(question: str, value: object) -> str | None:
    """What an answer about a keyword, a triple or a synonym means. None for any other question."""
    if question in questions.KEYWORD or question in questions.TERM:
        return tr("Important") if value else tr("Not a keyword")
    if question in questions.TRIPLE:
        return tr("Right") if value else tr("Wrong")
    if question in questions.SYNONYM:
        return tr("stands for {name}", name=value) if value else tr("Wrong")
    return None


def percent(probability: float) -> str:
    """A score as lists and the pane show it. It is never rounded to certainty."""
    return f"{min(max(probability, 0.01), 0.99):.0%}"


def scored(probability: float, is_match: bool) -> str:
    """The model's verdict with its score."""
    verdict = tr("Match") if is_match else tr("No match")
    return tr("{verdict}, score {score}", verdict=verdict, score=percent(probability))
