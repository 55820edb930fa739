import json
import pickle

import pandas as pd
import pytest

from core.kkbert.graph import Triple
from core.kkbert.injection import Place
from core.kkbert.questions import KEYWORD, TRIPLE
from core.medst.questions import BOX, FINDING, OF_VISIT, PROGRESSION, Comparison
from core.multiexpan.questions import CLASS, NAME, SAME_AS, is_well_formed
from core.questions import Question, QuestionSet

STORED = [
    (CLASS, "a:b", "class:a:b"),
    (NAME, "k", "class-name:k"),
    (SAME_AS, ("甲", "b"), 'entity-same-as:["甲", "b"]'),
    (KEYWORD, Place(1, 2, 5), "keyword:answer:2:5"),
    (TRIPLE, Triple("感冒", "症状", "发烧"), 'triple:["感冒", "症状", "发烧"]'),
    (PROGRESSION, Comparison("edema", "00ff"), "progression:edema@00ff"),
]


@pytest.mark.parametrize(("kind", "subject", "text"), STORED)
def test_a_question_is_stored_as_released_workspaces_have_it(kind, subject, text):
    question = kind.of(subject)
    assert question == text == json.loads(json.dumps(question))
    assert pickle.loads(pickle.dumps(question)).kind == kind.name
    assert Question.of(question.kind, question.subject) == text
    assert kind.subject(text) == subject
    assert kind.select({text: 1, "view": 2}) == {subject: 1}


@pytest.mark.parametrize(
    "text",
    ["match", "keyword:answer:2", "keyword:x:1:2", "triple:[1]", "triple:" + "[" * 10**5],
    ids=range(5),
)
def test_a_malformed_or_other_question_has_no_subject(text):
    assert KEYWORD.find(text) is None
    assert TRIPLE.find(text) is None


def test_a_kind_refuses_the_question_of_another():
    with pytest.raises(ValueError, match="not a question of the kind 'class'"):
        CLASS.subject(NAME.of("k"))
    assert not is_well_formed('entity-same-as:["a"]', True)
    assert is_well_formed(SAME_AS.of(("a", "b")), True)


def test_a_set_tests_texts_and_columns_alike():
    asked = [FINDING.of("edema"), "report", "reports", BOX.of("edema"), "view"]
    expected = [True, True, False, False, False]
    assert [each in OF_VISIT for each in asked] == expected
    assert OF_VISIT.mask(pd.Series(asked)).tolist() == expected
    assert not QuestionSet().mask(pd.Series(asked)).any()
    assert pd.Series(asked).dtype == "str"
