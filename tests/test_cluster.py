"""A real scheduler and two real workers, on this computer's loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from pandas.testing import assert_frame_equal
from simulated import inventory

import dendrofit as dn
from dendrofit import parallel, progress, remote
from dendrofit.errors import ClusterError
from dendrofit.models import estimation
from dendrofit.parallel import Runner, cluster, streamed

TREES = inventory(plots=10)
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The last tests of this file kill its processes, one by one."""
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", file]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
            process = stack.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", threads) for threads in "12"]
        client = stack.enter_context(Client(scheduler_file=file, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        address = json.loads(file.read_text())["address"]
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers, client=client, start=start)


def executed(dask):
    return np.array(list(dask.client.run(lambda dask_worker: dask_worker.state.executed_count).values()))


def test_the_workers_make_every_fit_of_a_search_and_give_the_local_results(dask, monkeypatch):
    local, before = dn.search(TREES, ["naslund", "richards"], workers=1), executed(dask)
    monkeypatch.delattr(estimation, "solve")

    with Client(dask.address):
        found = dn.search(TREES, ["naslund", "richards"])

    assert_frame_equal(found.table, local.table, check_exact=True)
    assert (executed(dask) > before).all()


def test_selection_and_many_fits_give_the_local_results(dask):
    networks = [dn.Network(hidden=size, epochs=10, restarts=2) for size in (2, 3)]
    select = dn.Select([*networks, dn.Curve("naslund")], cv=dn.ByPlot(2))

    def results():
        fits = dn.fit_many([*networks, select], TREES, seed=2)
        return [select.fit(TREES).tried, *(fit.predict(TREES) for fit in fits)]

    local = results()
    with cluster(dask.address):
        for there, here in zip(results(), local, strict=True):
            assert_frame_equal(there, here, check_exact=True)


def test_a_command_writes_the_local_results(dask, exit_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TREES.to_csv("trees.csv", index=False)
    command = ["fit", "trees.csv", "--search", "--model", "naslund", "-o"]
    before = executed(dask).sum()

    assert not exit_of(*command, "here.json")
    assert executed(dask).sum() == before
    assert not exit_of(*command, "there.json", "--cluster", dask.address)

    assert executed(dask).sum() >= before + 4
    assert (tmp_path / "here.json").read_bytes() == (tmp_path / "there.json").read_bytes()
    assert "no use with --cluster" in exit_of(*command, "x.json", "--cluster", dask.address, "--workers", "2")


def test_a_stream_is_lazy_and_in_order(dask):
    fit, drawn = dn.Curve("naslund").fit(TREES), []

    def jobs():
        for _, plot in TREES.groupby("plot"):
            drawn.append(plot)
            yield fit, plot

    with cluster(dask.address):
        for at, found in enumerate(streamed(dn.CurveFit.predict, jobs(), 3)):
            assert_frame_equal(found, fit.predict(drawn[at]), check_exact=True)
            assert len(drawn) <= at + 3


def test_the_table_is_not_sent_with_every_job(dask, monkeypatch):
    table, sent, submit = pd.DataFrame({"x": np.arange(10_000.0)}), [], Client.submit

    def counting(client, function, *arguments, **options):
        sent.extend(len(x) for x in arguments if isinstance(x, bytes))
        return submit(client, function, *arguments, **options)

    monkeypatch.setattr(Client, "submit", counting)
    with cluster(dask.address):
        runner = Runner(40)
        for _ in range(2):
            assert list(runner.map(lambda table, at: table["x"][at], [(table, at) for at in range(20)])) == [*range(20)]

    assert 1 < sum(sent) / table["x"].nbytes < 3


def test_a_worker_does_its_own_jobs_itself(dask):
    def processes():
        return {os.getpid(), *Runner(2, workers=2).map(os.getpid, [(), ()]), *streamed(os.getpid, [()])}

    with cluster(dask.address):
        (found,) = Runner(1).map(processes, [()])

    assert found in [{worker.pid} for worker in dask.workers]


def test_a_job_s_error_arrives_as_it_is(dask):
    with cluster(dask.address), pytest.raises(dn.DataError, match="at least 10 measured rows"):
        dn.fit_many([dn.Network()], TREES.head(3))


@pytest.mark.parametrize(
    ("stand_in", "message"),
    [(None, "worker at .* lacks dendrofit"), (SimpleNamespace(__version__="0.0.1"), "has dendrofit 0.0.1, and this")],
)
def test_a_worker_without_this_dendrofit_is_refused(dask, stand_in, message):
    def install(module):
        sys.modules["aside"], sys.modules["dendrofit"] = __import__("dendrofit"), module

    def restore():
        sys.modules["dendrofit"] = sys.modules.pop("aside")

    one = list(dask.client.nthreads())[:1]
    dask.client.run(install, stand_in, workers=one)
    try:
        with pytest.raises(ClusterError, match=message), cluster(dask.address):
            pass
    finally:
        dask.client.run(restore, workers=one)


@pytest.mark.parametrize("address", ["", "127.0.0.1", "http://127.0.0.1:1", "127.0.0.1:99999", "tcp://:0"])
def test_a_bad_address_is_explained(address):
    with pytest.raises(ClusterError, match="not a scheduler's address"), cluster(address):
        pass


@pytest.mark.parametrize("is_listening", [False, True])
def test_an_address_without_a_scheduler_is_explained(is_listening, monkeypatch):
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if is_listening:
            ours.listen()
        with pytest.raises(ClusterError, match="No Dask scheduler"), cluster(f"127.0.0.1:{ours.getsockname()[1]}"):
            pass


def test_a_worker_s_address_is_not_taken_for_the_scheduler_s(dask):
    with pytest.raises(ClusterError, match="a worker's address"), cluster(next(iter(dask.client.nthreads()))):
        pass


def test_the_lack_of_dask_is_explained(monkeypatch):
    monkeypatch.setattr(parallel, "find_spec", lambda name: None)

    with pytest.raises(ClusterError, match="pip install"):
        cluster("an address")


def test_a_file_s_partitions_give_the_local_bytes_though_a_worker_dies(dask, exit_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dendrofit.inventory.partitions.PARTITION_TREES", 200)
    dn.fit(dn.example(plots=20), "stand").save("model.json")
    dn.example(2).sample(frac=1, random_state=0).to_csv("trees.csv", index=False)
    assert not exit_of("predict", "model.json", "trees.csv", "-o", "here.csv", "--batch-size", "500", "--no-report")
    before, victim = executed(dask).sum(), dask.start("worker", "--no-nanny", "--nthreads", "1")
    dask.client.wait_for_workers(3, timeout=60)
    address = next(address for address, pid in dask.client.run(os.getpid).items() if pid == victim.pid)

    def kill_while_it_has_jobs(activity):
        if victim.poll() is None and activity.startswith("Predicting") and dask.client.processing()[address]:
            victim.kill()
            victim.wait()

    with cluster(dask.address), progress.listening(kill_while_it_has_jobs):
        dn.predict_file("model.json", "trees.csv", "there.csv")

    assert victim.poll() is not None
    assert executed(dask).sum() >= before + 11
    assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()


def test_a_worker_killed_midway_changes_no_result(dask):
    local, victim = dn.search(TREES, workers=1), dask.workers[1]
    address = next(address for address, pid in dask.client.run(os.getpid).items() if pid == victim.pid)

    def kill_while_it_has_jobs(activity):
        if victim.poll() is None and activity.startswith("Searching") and dask.client.processing()[address]:
            victim.kill()
            victim.wait()

    with cluster(dask.address), progress.listening(kill_while_it_has_jobs):
        found = dn.search(TREES)

    assert victim.returncode
    assert_frame_equal(found.table, local.table, check_exact=True)


def test_the_loss_of_the_last_worker_ends_the_wait(dask, monkeypatch):
    monkeypatch.setattr(remote, "WORKER_SECONDS", 0)

    def jobs():
        yield (60,)
        for worker in dask.workers:
            worker.kill()

    with cluster(dask.address), pytest.raises(ClusterError, match="no workers"):
        list(streamed(time.sleep, jobs()))
    with pytest.raises(ClusterError, match="Start some with `dask worker tcp://127"), cluster(dask.address):
        pass


def test_the_loss_of_the_scheduler_ends_the_wait(dask, monkeypatch):
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 1)
    for worker in dask.workers:
        worker.kill()
    while dask.client.nthreads():
        time.sleep(0.05)
    dask.client.close()

    with (
        progress.listening(lambda _: dask.scheduler.kill()),  # it reports that it is waiting for a worker
        pytest.raises(ClusterError, match="was lost"),
        cluster(dask.address),
    ):
        pass
