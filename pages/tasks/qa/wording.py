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
    "texts": tr_noop("wording and meaning"),
    "keywords": tr_noop("shared keywords"),
    "graph": tr_noop("graph links"),
    "network": tr_noop("attention network"),
    "corrections": tr_noop("corrected pairs like it"),
}
REASONS = {
    Verdict.WRONG_HERE: tr_noop("Marked wrong here, or switched off"),
    Verdict.WRONG_EVERYWHERE: tr_noop("Marked wrong everywhere"),
    Verdict.OVER_CAP: tr_noop("The head already has its most tails"),
    Verdict.REPEATED: tr_noop("The same tail is already injected"),
    Verdict.INSIDE_HEAD: tr_noop("The tail occurs only inside the head itself"),
    Verdict.ABSENT: tr_noop("The tail is in neither the question nor the answer"),
}


def describe_question(question: str, texts: tuple[str, str]) -> str:
    """A short name for any logged question. `texts` is the pair, which keywords point into."""
    if place := questions.KEYWORD.find(question):
        return tr("Keyword “{keyword}”", keyword=texts[place.side][place.start : place.end])
    if triple := questions.TRIPLE.find(question):
        return tr("Triple {triple}", triple=triple)
    if question in questions.SYNONYM:
        return tr("Synonym “{alias}”", alias=questions.SYNONYM.subject(question))
    return tr("Match") if question == questions.LABEL else question
