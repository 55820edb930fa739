from collections import Counter

from babel.messages.pofile import read_po

from pages.web.language import CHINESE, LOCALES, catalogue
from tests.translations import messages, places, sources, unmarked, untranslated


def test_no_text_reaches_a_page_unmarked():
    assert [line for path in sources() for line in unmarked(path)] == []


def test_every_message_has_a_chinese_translation():
    assert untranslated(sources()) == []


def test_translations_are_all_in_use_and_keep_their_places():
    used = {message for path in sources() for message in messages(path)}
    assert catalogue(CHINESE).keys() - used == set()
    assert [
        m
        for m, chinese in catalogue(CHINESE).items()
        if places(m) - {"count"} != places(chinese) - {"count"}
    ] == []


def test_no_message_is_translated_twice():
    """The catalogues are merged, so a word with two meanings needs two messages."""
    seen = Counter()
    for path in LOCALES.glob("*/*.po"):
        with path.open("rb") as stream:
            seen.update(message.id for message in read_po(stream) if message.id)
    assert [message for message, times in seen.items() if times > 1] == []
