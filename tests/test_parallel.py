import subprocess
import sys

import pytest
from threadpoolctl import threadpool_info

from dendrofit.parallel import Runner, cluster, streamed


@pytest.mark.parametrize("most", [1, 3, None])
def test_a_stream_is_in_order_and_draws_few_jobs_ahead(most):
    drawn = []

    def jobs():
        for number in range(50):
            drawn.append(number)
            yield number, 2

    with cluster(None):
        for number, square in enumerate(streamed(pow, jobs(), most)):
            assert square == number**2
            assert len(drawn) - number <= (most or 9)
    assert len(drawn) == 50


def test_a_stream_raises_what_a_job_raises():
    with pytest.raises(ZeroDivisionError):
        list(streamed(divmod, [(1, 1), (1, 0), (1, 1)]))


def test_jobs_have_one_thread_of_linear_algebra():
    def most_threads():
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    assert {*streamed(most_threads, [()] * 4), *Runner(1).map(most_threads, [()])} == {1}


def test_dask_is_not_imported_without_a_cluster():
    script = (
        "import sys; from dendrofit.parallel import Runner, cluster, streamed\n"
        "with cluster(None): print(*streamed(abs, [(-1,)]), *Runner(1).map(abs, [(-2,)]), 'dask' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1", "2", "False"]
