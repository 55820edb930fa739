"""What people are asked about a sentence."""

from core.questions import Question
from medrounds.contract.questions import MultipleChoice

AFFIRMED, NEGATED = "affirmed", "negated"
ASSERTION = MultipleChoice(
    Question("assertion"), "Is the finding there?", {AFFIRMED: "yes", NEGATED: "no"}
)
