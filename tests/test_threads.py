import threading

import pytest

from dendrofit import progress
from dendrofit.threads import prefetched


def test_the_next_item_is_made_while_one_is_in_use_and_no_further():
    made, has_second = [], threading.Event()

    def items():
        for item in None, 0, "last":
            made.append(item)
            if len(made) == 2:
                has_second.set()
            yield item

    stream = prefetched(items())

    assert next(stream) is None
    assert has_second.wait(30)
    assert made == [None, 0]
    assert list(stream) == [0, "last"]


def test_a_prefetched_error_and_progress_reach_the_caller_in_their_turn():
    def items():
        progress.report("Reading")
        yield 1
        raise OSError("the second")

    heard = []
    with progress.listening(heard.append):
        stream = prefetched(items())
        assert next(stream) == 1
        with pytest.raises(OSError, match="the second"):
            next(stream)

    assert heard == ["Reading"]
