"""Messages in the reader's language, through gettext. The command line and Python keep to English.

Write whole sentences with named places, as in `tr("Version {number} is live.", number=3)`, so
that a translation can reorder them. The catalogues are in `pages/locales/`.
"""

import gettext
import io
import json
import re
from collections.abc import Callable

Catalogue = gettext.NullTranslations
_VALUES = "\x1f"

_catalogue: Callable[[], Catalogue] = gettext.NullTranslations


def load_catalogue(compiled: bytes) -> Catalogue:
    """The catalogue in the bytes of an `.mo` file. Empty bytes stand for English."""
    return gettext.GNUTranslations(io.BytesIO(compiled)) if compiled else Catalogue()


def read_catalogues_from(provider: Callable[[], Catalogue]) -> None:
    """`provider` gives the catalogue of whoever is being served at that moment."""
    global _catalogue
    _catalogue = provider


class _Filled(str):
    """A message that still knows what it was made from."""

    message: str
    values: dict[str, object]


def tr(message: str, /, **values: object) -> str:
    """The message in the reader's language, with `values` filled into its named places."""
    # gettext would answer an empty message with the catalogue's header.
    translated = message and _catalogue().gettext(message)
    if not values:
        return translated
    filled = _Filled(translated.format(**values))
    filled.message, filled.values = message, values
    return filled


def pack(text: str, /) -> str:
    """What `tr` gave, in a form that can be stored now and read by `unpack` in any language."""
    if isinstance(text, _Filled):
        return text.message + _VALUES + json.dumps(text.values, default=str)
    return text


def unpack(packed: str, /) -> str:
    """The text that `pack` stored, in the language of whoever reads it now."""
    message, _, values = packed.partition(_VALUES)
    return tr(message, **json.loads(values or "{}"))


def trn(singular: str, plural: str, count: int, /, **values: object) -> str:
    """The form that the reader's language uses for `count`. Both forms may use `{count:,}`."""
    return _catalogue().ngettext(singular, plural, int(count)).format(count=count, **values)


def trp(context: str, message: str, /) -> str:
    """Like `tr`, for a word with several meanings. `context` names one, and is its `msgctxt`."""
    return _catalogue().pgettext(context, message)


def tr_noop(message: str, /) -> str:
    """Marks a constant, or text that a trainer writes, which `tr` translates where it is shown."""
    return message


def tr_parts(text: str, /) -> str:
    """For a name that a trainer put together, such as “MAP@10, 3 seeds”: whole, or part by part."""
    whole = tr(text)
    return whole if whole != text else "".join(map(tr, re.split(r"(, |: | \(.*)", text)))
