from pathlib import Path

import numpy as np
import pytest

from core.common.cache import FrozenCache


def test_only_what_is_missing_is_computed_also_after_an_interruption(tmp_path):
    keys, computed = ["a", "bb", "a", "ccc", "dddd"], []

    def compute(positions):
        if "dddd" in [keys[at] for at in positions] and "stopped" not in computed:
            computed.append("stopped")
            raise KeyboardInterrupt
        computed.extend(keys[at] for at in positions)
        return [np.full((len(keys[at]), 2), len(keys[at])) for at in positions]

    with pytest.raises(KeyboardInterrupt):
        FrozenCache(tmp_path, "backbone").get(keys, compute, stage="", shard_size=2)
    found = FrozenCache(tmp_path, "backbone").get(keys, compute, stage="", shard_size=2)
    assert computed == ["a", "bb", "stopped", "ccc", "dddd"]
    assert [each.tolist() for each in found] == [[[len(key)] * 2] * len(key) for key in keys]
    FrozenCache(tmp_path, "another backbone").get(keys[:1], compute, stage="")
    assert computed[-1] == "a"


def test_many_shards_keep_no_file_open_and_one_that_is_gone_is_not_held(tmp_path):
    keys, cache = list(map(str, range(50))), FrozenCache(tmp_path, "backbone")
    assert cache.held("7") is None
    before = len(list(Path("/dev/fd").iterdir()))
    found = FrozenCache(tmp_path, "backbone").get(
        keys, lambda positions: [np.full((1, 2), at) for at in positions], stage="", shard_size=1
    )
    assert len(list(Path("/dev/fd").iterdir())) < before + 10
    assert [each[0, 0] for each in found] == list(range(50))
    assert cache.held("7").tolist() == [[7, 7]]
    for path in tmp_path.glob("*/shard-*"):
        path.unlink()
    assert cache.held("7") is None
