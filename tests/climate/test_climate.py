"""Against a server on this computer, which replays replies and faults. No test calls the real service."""

import json
import os
import socket
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import httpx
import numpy as np
import pandas as pd
import pytest

import dendrofit as dn
from dendrofit.climate import service
from dendrofit.climate.grids import RADIATION, VARIABLES, WEATHER
from dendrofit.errors import ServiceError

PLOTS = pd.DataFrame(
    {
        "plot": [1, 1, 2, 3],
        "year": [2014, 2016, 2014, 2015],
        "lat": [-0.303, -0.303, -0.41, 60.13],
        "lon": [36.08, 36.08, 36.33, -24.91],
    }
)
UNFILLED = 2003  # the simulated service has no values for this year


def simulated(query):
    """Each annual value spells its year and latitude. Months hold something else."""
    lat, lon, codes = float(query["latitude"]), float(query["longitude"]), query["parameters"].split(",")
    values = {
        f"{year}{month:02}": 7.0 if month < 13 else -999.0 if year == UNFILLED else year + lat / 100
        for year in range(int(query["start"]), int(query["end"]) + 1)
        for month in range(1, 14)
    }
    return {
        "geometry": {"coordinates": [lon, lat, 100.0]},
        "properties": {"parameter": dict.fromkeys(codes, values)},
        "header": {"fill_value": -999.0},
        "parameters": {code: {"units": "u"} for code in codes},
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        server.queries.append(query)
        fault = server.faults.pop(0) if server.faults else None
        if fault == "silence":
            server.finished.wait(5)
            return
        status, headers, body = fault or (200, {}, json.dumps(server.answer(query)).encode())
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def only_this_computer(monkeypatch, tmp_path):
    send = httpx.Client.send

    def guarded(client, request, **options):
        assert request.url.host == "127.0.0.1"
        return send(client, request, **options)

    monkeypatch.setattr(httpx.Client, "send", guarded)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(service, "time", SimpleNamespace(sleep=waited.append))
    return waited


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.queries, server.faults, server.answer, server.finished = [], [], simulated, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/point"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.finished.set()
        server.shutdown()


@pytest.fixture
def deaf():
    """The address of a port that is ours, and refuses every connection."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture
def add(server):
    return lambda trees=PLOTS, **options: dn.add_climate(trees, url=server.url, cache="cache", **options)


@pytest.fixture
def run(server, exit_of):
    PLOTS.to_csv("plots.csv", index=False)
    return partial(exit_of, "climate", "plots.csv", "--url", server.url, "--cache", "cache")


def test_each_row_gets_its_cells_year_and_only_centres_are_sent(add, server):
    table = add()

    assert list(table) == [*PLOTS, *VARIABLES] and len(VARIABLES) == 21
    assert table["T2M"].tolist() == [2013.995, 2015.995, 2013.995, 2015.6]
    assert table["ALLSKY_SFC_UVA"].tolist() == [2013.995, 2015.995, 2013.995, 2015.605]
    assert [(x["latitude"], x["longitude"], x["start"], x["end"]) for x in server.queries] == [
        ("-0.5", "36.25", "2014", "2016"),
        ("60", "-25", "2015", "2015"),
        ("-0.5", "36.5", "2014", "2016"),
        ("60.5", "-24.5", "2015", "2015"),
    ]
    assert max(len(x["parameters"].split(",")) for x in server.queries) <= 20


def test_cells_at_the_edges_of_the_map():
    lat, lon = np.array([90.0, -90.0, 0.1]), np.array([180.0, -180.0, 359.9])

    assert np.array(WEATHER.centres(lat, lon)).tolist() == [[90, -90, 0], [-180, -180, 0]]
    assert np.array(RADIATION.centres(lat, lon)).tolist() == [[89.5, -89.5, 0.5], [-179.5, -179.5, -0.5]]


def test_the_saved_reply_is_read_from_the_service(add, server, shared):
    saved = json.loads((shared / "data/power/monthly_point_nakuru.json").read_text())

    def answer(query):
        reply = simulated(query)
        reply["properties"]["parameter"] |= saved["properties"]["parameter"] if "T2M" in query["parameters"] else {}
        return reply

    server.answer = answer

    assert add(PLOTS[:2])["PRECTOTCORR"].tolist() == [2.51, 3.16]


def test_downloaded_files_need_no_network(add, server, shared):
    files = [shared / "data/power" / name for name in ("monthly_point_nakuru.json", "monthly_point_sylhet.csv")]
    sylhet = pd.DataFrame({"plot": [4], "year": [2002], "lat": [24.8], "lon": [91.9]})

    table = add(pd.concat([PLOTS, sylhet]), power=files)

    np.testing.assert_array_equal(table["T2M"].iloc[[0, 2, 3, 4]], [15.9, 15.9, np.nan, 24.39])
    assert table.attrs["units"] == {"T2M": "C", "T2M_MAX": "C", "T2M_MIN": "C", "PRECTOTCORR": "mm/day"}
    assert "only its own grid cell" in " ".join(table.attrs["notes"])
    assert not server.queries


def test_files_that_cannot_serve_are_refused(add, tmp_path):
    query = {"latitude": -0.3, "longitude": 36.1, "parameters": "T2M", "start": 2014, "end": 2016}
    text = json.dumps(simulated(query))
    for name, content in {"good": text, "cut": text[:200], "other": text.replace('"u"', '"F"')}.items():
        (tmp_path / name).write_text(content)

    for options, message in [
        ({"power": "cut"}, "damaged"),
        ({"power": "absent"}, "Cannot read"),
        ({"power": ["good", "other"]}, "same user community"),
        ({"power": "good", "year": 1999}, "No row got any climate"),
        ({"power": []}, "No row got any climate"),
    ]:
        with pytest.raises(dn.DataError, match=message):
            add(**options)


def test_gaps_are_missing_and_noted(add, server):
    table = add(PLOTS.iloc[[0] * 6].assign(year=[2014, UNFILLED, 1982, 1950, 2099, None]))

    assert table["T2M"].notna().tolist() == [True, False, True, False, False, False]
    assert table["ALLSKY_SFC_UVA"].notna().tolist() == [True, False, False, False, False, False]
    assert [(x["start"], x["end"]) for x in server.queries] == [("1982", "2014"), ("2003", "2014")]
    assert "lack coordinates or a year" in table.attrs["notes"][-2]
    assert "(4) have gaps" in table.attrs["notes"][-1]


@pytest.mark.parametrize(
    ("columns", "year", "expected"),
    [
        ({"visit": 1, "year": 2012}, None, 2012),
        ({"visit": "2012-05-03"}, None, 2012),
        ({"measured": "3.5.2012"}, "measured", 2012),
        ({"measured": "3.5.2012 14:30"}, "measured", 2012),
        ({"measured": 20120503}, "measured", 2012),
        ({"year": 2012}, 1999, 1999),
        ({}, "2009-2016", 2012.5),
    ],
)
def test_where_years_come_from(add, columns, year, expected):
    assert add(pd.DataFrame({"lat": [0.1], "lon": 9.0} | columns), year=year)["T2M"].tolist() == [expected]


def test_a_file_with_no_years_gets_a_long_term_mean(add, monkeypatch):
    monkeypatch.setitem(globals(), "UNFILLED", None)

    table = add(pd.DataFrame({"lat": [0.1], "lon": 9.0, "visit": 1}))

    assert table["T2M"].tolist() == [2010.5]
    assert "mean of 2001-2020" in table.attrs["notes"][-1]


@pytest.mark.parametrize(
    ("trees", "year", "message"),
    [
        (PLOTS.drop(columns="lat"), None, "--lat"),
        (PLOTS.assign(lat=6_700_000.0), None, "degrees"),
        (PLOTS, "plot", "does not hold years"),
        (PLOTS, "when", "no column 'when'"),
    ],
)
def test_bad_trees_send_nothing(add, server, trees, year, message):
    with pytest.raises(dn.DataError, match=message):
        add(trees, year=year)
    assert not server.queries


def test_passing_faults_are_waited_out(add, server, waits, monkeypatch):
    monkeypatch.setattr(service, "TIMEOUT", 0.5)
    cut = (200, {"Content-Length": 99}, b"{")
    server.faults = [(429, {}, b""), (429, {"Retry-After": 30}, b""), (503, {}, b""), "silence", cut]

    assert add()["T2M"].notna().all()
    assert waits[:5] == [2, 30, 8, 16, 32]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([(429, {}, b"")] * 7, "limiting requests.*Try again later"),
        ([(429, {"Retry-After": 86400}, b"")], "limiting requests"),
        ([(422, {}, b'{"messages": ["The end year is too late."]}')], "2015-2015.*422.*The end year is too late"),
        ([(200, {}, b"<html>Sign in</html>")], "not the POWER data"),
    ],
)
def test_a_stopped_run_resumes(add, server, faults, message):
    server.faults = [None, *faults]
    with pytest.raises(ServiceError, match=message):
        add()
    server.queries.clear()

    assert add().notna().all(axis=None)
    assert len(server.queries) == 3


def test_only_damaged_or_unfinished_replies_are_fetched_again(add, server, tmp_path):
    trees = PLOTS.assign(year=[2014, 2014, 2014, UNFILLED])
    first, files = add(trees), list((tmp_path / "cache").iterdir())

    def requests():
        server.queries.clear()
        assert add(trees).equals(first)
        return len(server.queries)

    assert requests() == 0
    files[0].write_text("{")
    assert requests() == 1
    for file in files:
        os.utime(file, (0, 0))
    assert requests() == 2


def test_no_network_names_the_remedy(deaf):
    with pytest.raises(ServiceError, match=r"Cannot reach 127.0.0.1.*--power"):
        dn.add_climate(PLOTS, url=deaf, cache="cache")


def test_a_proxy_does_not_divert_a_local_server(add, deaf, monkeypatch):
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        for spelling in (name, name.upper()):
            monkeypatch.setenv(spelling, "" if name == "no_proxy" else deaf)

    assert add()["T2M"].notna().all()


def test_the_command_warns_and_writes_whole_or_not_at_all(run, server, tmp_path, capsys):
    server.faults = [None, (422, {}, b"")]

    assert "refused" in run("-o", "out.csv")
    assert "sends coordinates" in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"plots.csv", "cache"}
    assert run("-o", "out.csv") == 0
    assert list(pd.read_csv("out.csv")) == [*PLOTS, *VARIABLES]


def test_the_command_spares_its_inputs(run, server):
    assert "also an input" in run("-o", "plots.csv")
    assert "also an input" in run("-o", "power.csv", "--power", "power.csv")
    assert not server.queries
