"""The routes of the status page, and the names and labels of its metrics."""

import json
import re
from contextlib import closing
from http.client import HTTPConnection
from typing import NamedTuple

import pytest

from tests.compat.support.feeder_reports import released_reports
from tests.compat.support.peers import LOOPBACK, send
from tests.compat.support.release import differences
from tests.compat.support.shapes import shape
from tests.support.net import PATIENCE, free_port, wait_for

pytest.importorskip("aiohttp")
pytest.importorskip("prometheus_client")

REQUESTS = [
    "GET /",
    "GET /healthz",
    "HEAD /healthz",
    "GET /api/status",
    "GET /api/vessels",
    "GET /metrics",
]


class Response(NamedTuple):
    status: int
    content_type: str
    text: str


def fetch(port, request, source_ip=LOOPBACK):
    with closing(HTTPConnection(LOOPBACK, port, PATIENCE, (source_ip, 0))) as connection:
        connection.request(*request.split())
        response = connection.getresponse()
        content_type = response.headers.get_content_type()
        return Response(response.status, content_type, response.read().decode())


def metrics_in(text):
    """Each metric's type, and the values of each of its labels."""
    metrics = {
        name: {"type": kind, "labels": {}}
        for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.MULTILINE)
    }
    for name, labels in re.findall(r"^(\w+)\{(.*)\} ", text, re.MULTILINE):
        known = metrics.setdefault(name, {"labels": {}})["labels"]
        for label, value in re.findall(r'(\w+)="([^"]*)"', labels):
            known.setdefault(label, {})["any" if label == "version" else value] = True
    return metrics


def test_routes_and_metrics(release, harbour):
    port = free_port()
    mixer = harbour(f"http: {{listen_ip: 127.0.0.1, listen_port: {port}, allow_from: [127.0.0.1]}}")
    responses = {request: fetch(port, request) for request in REQUESTS}
    release.expect("http/routes", {request: each[:2] for request, each in responses.items()})
    release.expect("http/metrics", metrics_in(responses["GET /metrics"].text))

    status = json.loads(responses["GET /api/status"].text)
    assert not list(differences(shape(mixer.control.report()), shape(status), "/api/status"))

    plot = json.loads(responses["GET /api/vessels"].text)
    plot["vessels"] = {
        each["mmsi"]: {**each, "age": shape(each["age"])} for each in plot["vessels"]
    }
    release.expect("http/vessels", plot)

    assert fetch(port, "GET /no-such-page").status == 404
    with pytest.raises(ConnectionError):
        fetch(port, "GET /healthz", source_ip="127.0.0.2")

    send(mixer.udp_port, released_reports(release)["down"])
    wait_for(lambda: fetch(port, "GET /healthz").status == 503, "/healthz to fail")
