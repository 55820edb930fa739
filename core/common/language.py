"""Messages in the reader's language. The command line and Python keep to English.

Write whole sentences with named places, as in `tr("Version {number} is live.", number=3)`, so
that a translation can reorder them. The catalogues are in `pages/locales/`.
"""

import json
import re
from collections.abc import Callable, Mapping

Catalogue = Mapping[str, str]
_VALUES = "\x1f"

_catalogue: Callable[[], Catalogue] = dict


def read_catalogues_from(provider: Callable[[], Catalogue]) -> None:
    """`provider` gives the catalogue of whoever is being served at that moment."""
    global _catalogue
    _catalogue = provider


class _Filled(str):
    """A message that still knows what it was made from."""

    message: str
    values: dict[str, object]


def tr(message: str, /, **values: object) -> str:
    translated = _catalogue().get(message, message)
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
    message, _, values = packed.partition(_VALUES)
    return tr(message, **json.loads(values or "{}"))


def trn(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Both forms may use `{count:,}`. Chinese has one form for every number."""
    english = singular if count == 1 else plural
    return _catalogue().get(singular, english).format(count=count, **values)


def tr_noop(message: str, /) -> str:
    """Marks a constant, or text that a trainer writes, which `tr` translates where it is shown."""
    return message


def tr_parts(text: str, /) -> str:
    """For a name that a trainer put together, such as “MAP@10, 3 seeds”: whole, or part by part."""
    return _catalogue().get(text) or "".join(map(tr, re.split(r"(, |: | \(.*)", text)))
