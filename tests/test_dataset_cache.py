import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from medrounds.cache import ITEMS, LABELS, cached_until


class Changing:
    revision, log_length = "a", 0


def test_a_result_is_worked_out_once_for_each_state_however_many_ask():
    dataset, calls, together = Changing(), [], threading.Barrier(4)

    @cached_until(ITEMS, LABELS)
    def state(dataset):
        calls.append(dataset.log_length)
        if dataset.log_length == 2:
            raise OSError
        return dataset.revision, dataset.log_length

    def ask(_):
        together.wait()
        return state(dataset)

    assert state(dataset) == ("a", 0)
    dataset.log_length = 1
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(4))) == [("a", 1)] * 4
    dataset.log_length = 2
    for _ in range(2):
        with pytest.raises(OSError):
            state(dataset)
    assert calls == [0, 1, 2, 2]
