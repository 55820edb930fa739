"""What is worked out from a data set, held in memory until the data set changes."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from operator import attrgetter, methodcaller
from typing import Any, TypeVar, cast

Compute = TypeVar("Compute", bound=Callable[..., Any])
Stamp = Callable[[Any], object]
"""Gives, quickly, something that differs whenever one side of a data set has changed."""

ITEMS: Stamp = attrgetter("revision")
IMPORTS: Stamp = attrgetter("import_revision")
LABELS: Stamp = attrgetter("log_length")
FACTS: Stamp = methodcaller("facts")
MODEL: Stamp = lambda dataset: dataset.models.live_number()  # noqa: E731


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    stamps: list[object] | None = None
    value: Any = None


def cached_until(*until: Stamp, maxsize: int = 4) -> Callable[[Compute], Compute]:
    """Hold `function(dataset, *arguments)` until one of these changes, for `maxsize` such calls.

    A result that has gone stale is dropped before the next is worked out, and sessions that ask
    at once wait for one computation. Every user gets the same result, so it must not depend on
    who is asking.
    """

    def decorate(compute: Compute) -> Compute:
        slots = lru_cache(maxsize)(lambda *call: _Slot())

        @wraps(compute)
        def latest(dataset: Any, *arguments: Any) -> Any:
            # Read first, so that a result is never older than the stamps it is held under.
            stamps, slot = [stamp(dataset) for stamp in until], slots(dataset, *arguments)
            with slot.lock:
                if slot.stamps != stamps:
                    slot.stamps = slot.value = None
                    slot.value, slot.stamps = compute(dataset, *arguments), stamps
                return slot.value

        return cast(Compute, latest)

    return decorate
