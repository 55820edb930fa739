"""Segmentation, injection, keyphrases and masks, with no model."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from core.common.errors import UserError
from core.kkbert import keyphrases, suggestions
from core.kkbert.explain import without
from core.kkbert.graph import KnowledgeGraph, Triple
from core.kkbert.injection import Place, Verdict
from core.kkbert.keyphrases import KeyphraseInput, WordStatistics
from core.kkbert.preprocessing import Pair, Preprocessor
from core.kkbert.segmenter import RJIEBA, Segmenter, Word, segmenter_name
from core.kkbert.settings import Settings
from core.kkbert.text import fold
from medrounds.tasks.qa import live

COLD = [
    ("感冒", "宜吃", "粥"),
    ("感冒", "症状", "咳嗽"),
    ("感冒", "症状", "发烧"),
    ("感冒", "检查", "CT"),
]


def read(question, answer, triples=COLD, aliases=(), pair=None, **settings):
    preprocessor = Preprocessor(
        Settings(**settings), KnowledgeGraph(triples, aliases), WordStatistics()
    )
    return preprocessor.prepare(Pair(question, answer, **pair or {}), with_absent=True)


def bits(mask):
    return "".join(map(str, mask))


@pytest.fixture(params=["rjieba", "pkuseg"])
def either_segmenter(request):
    if request.param == "pkuseg":
        request.getfixturevalue("pkuseg")
    assert segmenter_name().startswith(request.param)


def test_the_papers_injection_example(either_segmenter):
    reading = read("感冒发烧吃什么食物?", "应当饮食清淡,可以多喝点粥.")
    assert reading.question == "感冒粥发烧发烧吃什么食物?"
    assert reading.answer == "应当饮食清淡,可以多喝点粥."
    assert reading.sides[0].origins() == [0, 1, None, None, None, *range(2, 10)]
    assert [each.found for each in reading.kept] == [Place(1, 12, 13), Place(0, 2, 4)]


def test_the_papers_mask_example(either_segmenter):
    reading = read(
        "胃反流吃什么药?", "可以吃奥美拉唑.", pair={"keywords": ("胃", "药", "奥美拉唑")}
    )
    assert bits(reading.question_mask) == "1000001000000000"
    assert bits(reading.answer_mask) == "0000000000011110"
    assert bits(reading.mask) == "1000001000011110"


def test_heads_and_tails_are_keywords_wherever_they_occur():
    reading = read("感冒了，感冒吃什么", "喝粥", pair={"keywords": ()})
    assert reading.question == "感冒粥了，感冒吃什么"
    assert reading.keywords == {"感冒": "graph", "粥": "graph"}
    assert bits(reading.mask) == "111001100001"


def test_each_rejection_has_its_reason():
    tails = ["粥", "咳嗽", "冒", "水", "汤", "药"]
    triples = [("感冒", "宜吃", "粥"), *(("感冒", "有关", tail) for tail in tails)]
    wrong = {"wrong_triples": frozenset([Triple("感冒", "有关", "水")])}
    reading = read("感冒", "粥、水、汤、药", triples, pair=wrong, tails_per_head=2)
    assert [each.verdict for each in reading.candidates] == [
        *("kept", "repeated", "absent", "inside_head", "wrong_here", "kept", "over_cap")
    ]
    assert reading.question == "感冒粥汤"


def test_inserted_text_is_never_expanded():
    reading = read(
        "感冒",
        "好",
        [("感冒", "r", "好"), ("好", "r", "感冒"), ("咳嗽", "r", "好")],
        knowledge="k-bert",
    )
    assert reading.question == "感冒好"


def test_an_alias_finds_the_head_and_leaves_the_text_alone():
    reading = read("伤风吃什么", "粥", aliases=[("伤风", "感冒")])
    assert reading.question == "伤风粥吃什么"
    assert reading.kept[0].by_alias


def test_a_head_beats_an_alias_and_an_ambiguous_alias_is_ignored():
    triples = [*COLD, ("伤风", "宜吃", "姜")]
    assert read("伤风", "粥和姜", triples, [("伤风", "感冒")]).question == "伤风姜"
    assert not read("着凉", "粥和姜", triples, [("着凉", "感冒"), ("着凉", "伤风")]).candidates


def test_latin_tails_match_in_any_width_and_case_but_not_inside_words():
    assert read("感冒", "做ｃｔ").question == "感冒CT"
    assert read("感冒", "see a doctor").question == "感冒"


def test_k_bert_attaches_two_tails_unfiltered():
    assert read("感冒了", "休息", knowledge="k-bert", tails_per_head=2).question == "感冒粥咳嗽了"


def test_edits_add_and_remove_knowledge_without_touching_the_original():
    original = KnowledgeGraph(COLD)
    edited = original.edited(
        {Triple(*COLD[0]): False, Triple("感冒", "宜吃", "姜"): True}, {"着凉": "感冒"}
    )
    reading = Preprocessor(Settings(), edited, WordStatistics()).prepare(Pair("着凉", "姜粥"))
    assert reading.question == "着凉姜"
    assert reading.candidates[1].verdict == Verdict.WRONG_EVERYWHERE
    assert len(original.triples("感冒")) == 4
    assert not original.triples("着凉")


def material(*tagged):
    words, text = [], ""
    for word, tag in (each.split("/") for each in tagged):
        words.append(Word(word, len(text), tag))
        text += word
    return KeyphraseInput.of(text, words)


def test_ckpe_scores_follow_the_formula():
    text = material("慢性/a", "胃炎/n", "吃/v", "胃炎/n", "药物/n", "。/x")
    statistics = WordStatistics(
        {"慢性": 1, "胃炎": 2, "药物": 3, "吃": 1}, {"慢性": 0.2, "胃炎": 0.6, "药物": 1}
    )
    assert keyphrases.ckpe([text], statistics) == pytest.approx(
        {
            "慢性胃炎": (1 + 4) / 6 * 5.6 * 0.93 + 0.5 * 0.4,
            # Half of its words are in the first, and each single word is wholly in one.
            "胃炎药物": ((4 + 3) / 6 * 5.6 * 0.75 + 0.5 * 0.8) * 0.5,
        }
    )


def test_phrases_leave_out_brackets_numbers_stop_words_and_adjective_endings():
    text = material("胃/n", "好转/a", "(/x", "附注/n", ")/x", "12/n", "医生/n", "三月/n")
    assert [phrase.text for phrase in text.phrases] == ["胃"]


def test_the_three_extractors_rank_differently():
    text = material(
        "罕见/n", *[word for other in "甲乙丙丁戊己" for word in (f"{other}/v", "中心/n")]
    )
    statistics = WordStatistics({"罕见": 9, "中心": 1} | dict.fromkeys("甲乙丙丁戊己", 1))
    assert keyphrases.extract("tfidf", [text], statistics, 1) == ["罕见"]
    assert keyphrases.extract("textrank", [text], statistics, 1) == ["中心"]
    assert set(keyphrases.extract("ckpe", [text], statistics, 5)) == {"罕见", "中心"}


AWKWARD = [
    "感冒",
    "粥",
    "发烧",
    "😀",
    "𠮷",
    "ＣＴ",
    "[SEP]",
    " ",
    "\n",
    "İ",
    "ﬁ",
    "㎎",
    "e\u0301",
    "\ud83d",
    "\0",
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=3), max_size=12).map("".join)


@given(texts, texts)
@example("", "")
def test_masks_and_origins_stay_aligned(question, answer):
    reading = read(question, answer)
    assert len(reading.mask) == len(reading.question) + len(reading.answer)
    for side, (typed, injected) in enumerate(zip((question, answer), reading.sides, strict=True)):
        kept = [
            c for c, at in zip(injected.text, injected.origins(), strict=True) if at is not None
        ]
        assert "".join(kept) == typed.replace("\ud83d", "\ufffd")
        assert "".join(word.text for word in reading.texts[side].words) == fold(injected.original)
        for character, marked in zip(fold(injected.text), reading.marks(side), strict=True):
            assert not marked or any(character in keyword for keyword in reading.keywords)
        assert all(reading.marks(side)[each.start : each.end].all() for each in injected.insertions)


def test_words_are_those_of_pkuseg_with_the_terms_as_its_user_dictionary(
    pkuseg, untrained, tmp_path
):
    import spacy_pkuseg

    terms = sorted(term for term in live.knowledge(untrained).terms() if len(term) > 1)
    texts = [fold(text) for text in untrained.items()["answer"].unique()[:80]]
    texts.append(" 感冒  发烧\t😀𠮷 [sep] ")
    theirs, ours = (
        spacy_pkuseg.pkuseg(str(pkuseg), user_dict=terms),
        Segmenter(segmenter_name(), terms),
    )
    for _ in ("computed", "cached"):
        for text, words in zip(texts, map(ours.words, texts), strict=True):
            assert [word.text for word in words if word.text.strip()] == theirs.cut(text)
            assert "".join(word.text for word in words) == text
        ours.fill_cache(texts, tmp_path / "cache")


def test_a_recorded_segmenter_is_never_replaced(pkuseg, monkeypatch):
    recorded = segmenter_name()
    assert segmenter_name(RJIEBA) == RJIEBA
    with pytest.raises(UserError, match="pkuseg:0000"):
        segmenter_name("pkuseg:0000")
    monkeypatch.delenv("MEDROUNDS_PKUSEG_MODEL")
    with pytest.raises(UserError, match="medrounds fetch pkuseg"):
        Preprocessor(Settings(segmenter=recorded), KnowledgeGraph(), WordStatistics())


def test_keywords_are_medical_terms_with_or_without_a_graph():
    reading = read("乙肝会传染给孩子吗", "有很大几率，给孩子打乙肝疫苗，胃疼就查CT，吃5mg", [])
    assert {"乙肝", "传染", "胃疼", "ct"} <= reading.keywords.keys()
    assert not any(
        word in keyword for word in ("几率", "孩子", "mg") for keyword in reading.keywords
    )
    assert read("牛奶", "", [("感冒", "宜吃", "牛奶")]).keywords == {"牛奶": "extracted"}


def test_a_triple_added_under_a_synonym_joins_the_standard_names(tmp_path):
    edited = KnowledgeGraph(COLD, [("伤风", "感冒")]).edited(
        {Triple("伤风", "宜吃", "姜"): True}, {}
    )
    edited.save(tmp_path)
    for graph in (edited, KnowledgeGraph.load(tmp_path)):
        for word in ("伤风", "感冒"):
            assert [triple.tail for triple in graph.triples(word)] == ["姜", *(t[2] for t in COLD)]


def test_the_matches_suggest_triples_and_synonyms_that_the_graph_lacks():
    graph = KnowledgeGraph([("乙型肝炎", "症状", "黄疸"), ("胃炎", "常用药", "恩替卡韦")])
    pairs = [("乙型肝炎怎么办", "乙肝有黄疸，吃恩替卡韦")] * 3 + [("胃炎怎么办", "休息")] * 9
    texts = Preprocessor(Settings(), graph, WordStatistics()).texts
    matches = dict(enumerate(map(texts, pairs)))
    found = suggestions.triples(matches, graph)
    assert found[Triple("乙型肝炎", "常用药", "恩替卡韦")] == [0, 1, 2]
    assert "黄疸" not in {triple.tail for triple in found}
    assert suggestions.synonyms(matches, graph) == {("乙肝", "乙型肝炎"): [0, 1, 2]}


@given(
    st.lists(st.sampled_from(["感冒", "粥", "发烧", "咳嗽", "哮喘", "好了"]), max_size=14).map(
        "".join
    ),
    st.booleans(),
)
def test_what_ifs_agree_with_preparing_anew_as_far_as_the_network_reads(text, is_question):
    graph = KnowledgeGraph([*COLD, ("哮喘", "症状", "咳嗽"), ("哮喘", "宜吃", "粥")])
    preprocessor = Preprocessor(Settings(side_length=8, tails_per_head=2), graph, WordStatistics())
    pair = Pair(
        *(text, "喝粥吧，不然会咳嗽和发烧，还有哮喘")[:: 1 if is_question else -1], keywords=()
    )
    prepared = preprocessor.prepare(pair, with_absent=True)
    parts = [*prepared.triples, *prepared.keywords]

    def seen(reading):
        starts = [side.opening(8).text for side in reading.sides]
        return [(start, bits(reading.marks(at)[: len(start)])) for at, start in enumerate(starts)]

    expected = [prepared, *(preprocessor.prepare(without(pair, part)) for part in parts)]
    assert list(map(seen, preprocessor.what_ifs(prepared, pair, parts))) == list(
        map(seen, expected)
    )
