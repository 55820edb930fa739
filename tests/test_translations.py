from collections import Counter

import pytest
from babel.messages.pofile import read_po

from core.common.language import tr, trn, trp
from pages.web.language import CHINESE, ENGLISH, LOCALES, catalogue
from tests.translations import key, messages, places, sources, translations, unmarked, untranslated


def test_no_text_reaches_a_page_unmarked():
    assert [line for path in sources() for line in unmarked(path)] == []


def test_every_message_has_a_chinese_translation():
    assert untranslated(sources()) == []


def test_translations_are_all_in_use_and_keep_their_places():
    used = {message for path in sources() for message in messages(path)}
    assert translations().keys() - used == set()
    assert [
        text
        for (_, text, _), chinese in translations().items()
        if places(text) - {"count"} != places(chinese) - {"count"}
    ] == []


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        (ENGLISH, ["1 item", "2,000 items", "Present", "Present", ""]),
        (CHINESE, ["1 个条目", "2,000 个条目", "有", "演示", ""]),
    ],
)
def test_plurals_and_contexts_follow_the_language(monkeypatch, language, expected):
    monkeypatch.setattr("core.common.language._catalogue", lambda: catalogue(language))
    counted = [trn("{count:,} item", "{count:,} items", count) for count in (1, 2000)]
    assert [*counted, tr("Present"), trp("page", "Present"), tr("")] == expected


def test_no_message_is_translated_twice():
    """The catalogues are merged, so a word with two meanings needs a context (`trp`)."""
    seen = Counter()
    for path in LOCALES.glob("*/*.po"):
        with path.open("rb") as stream:
            seen.update(key(message)[:2] for message in read_po(stream) if message.id)
    assert [message for message, times in seen.items() if times > 1] == []
