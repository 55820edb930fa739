"""QA's logged questions and verdicts in the user's words."""

from core.kkbert import questions
from core.kkbert.injection import Verdict
from core.language import later, tr
from pages.widgets.labeler import Choice

CHOICES = [
    Choice(later("Match"), [questions.MATCH], "yes"),
    Choice(later("No match"), [questions.NO_MATCH], "no"),
    Choice(later("Hard negative"), [questions.HARD_NEGATIVE], "warn"),
]
LABELS = {
    questions.MATCH: later("Label: match"),
    questions.NO_MATCH: later("Label: no match"),
    questions.HARD_NEGATIVE: later("Label: hard negative"),
    None: later("No label"),
}
ORIGINS = {
    "extracted": later("extracted"),
    "graph": later("from the graph"),
    "annotator": later("from an annotator"),
}
SOURCES = {
    "texts": later("wording and meaning"),
    "keywords": later("shared keywords"),
    "graph": later("graph links"),
    "network": later("attention network"),
    "corrections": later("corrected pairs like it"),
}
REASONS = {
    Verdict.WRONG_HERE: later("Marked wrong here, or switched off"),
    Verdict.WRONG_EVERYWHERE: later("Marked wrong everywhere"),
    Verdict.OVER_CAP: later("The head already has its most tails"),
    Verdict.REPEATED: later("The same tail is already injected"),
    Verdict.INSIDE_HEAD: later("The tail occurs only inside the head itself"),
    Verdict.ABSENT: later("The tail is in neither the question nor the answer"),
}


def describe_question(question: str, texts: tuple[str, str]) -> str:
    if place := questions.keyword_place(question):
        return tr("Keyword “{keyword}”", keyword=texts[place.side][place.start : place.end])
    if triple := questions.asked_triple(question):
        return tr("Triple {triple}", triple=triple)
    if question.startswith(questions.SYNONYM):
        return tr("Synonym “{alias}”", alias=question.removeprefix(questions.SYNONYM))
    return tr("Match") if question == questions.LABEL else question
