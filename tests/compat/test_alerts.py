"""The alerts that a release left open or unsent, and the trial that `alerts test` sends."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.compat.support.control import CONTROL_SECTION, Control
from tests.compat.support.hubs import LOST_FORWARDER
from tests.compat.support.peers import port_of, tcp_listener
from tests.compat.support.release import differences
from tests.compat.support.service import run_line
from tests.compat.support.shapes import shape
from tests.compat.support.web import take_post
from tests.support.net import free_port

pytestmark = pytest.mark.since("1.1.0")


@pytest.fixture
def webhook(write, cleanup):
    pytest.importorskip("apprise")
    listener = cleanup.enter_context(tcp_listener())
    write(f"json://127.0.0.1:{port_of(listener)}/hook\n", "keys/alert-urls").chmod(0o600)
    return listener


def test_a_released_state_is_carried_on(release, webhook, write, serve, tmp_path):
    path = write((release.folder / "alerts.json").read_bytes(), "state/alerts.json")
    released = json.loads(path.read_text())
    config = f"alerts: {{}}\nforwarders: [{LOST_FORWARDER % free_port()}]\n{CONTROL_SECTION}"
    mixer = serve("run", "--config", write(config))

    # The rest of the request is Apprise's own, and differs between its versions.
    post, (notice,) = json.loads(take_post(webhook)[2]), released["unsent"][0]["notices"]
    assert (post["title"], post["type"]) == (notice["title"], notice["tone"])
    assert post["message"].split() == notice["body"].split()
    with Control(tmp_path) as control:
        row = control.wait_for_row("services", "alerts", total=1, queued=0)
    assert mixer.stop() == 0

    # The alert is still open, in the form that the release's slot reads after a rollback.
    saved = json.loads(path.read_text())
    released["open"][0]["spans_restart"] = True
    assert list(differences(released["open"], saved["open"], "open")) == []
    observed = {
        "file": {**shape(saved), "version": saved["version"]},
        "unsent": [shape(each) for each in saved["unsent"]],
        "row": {key: row[key] for key in ("name", "kind", "totals")},
    }
    release.expect("alerts/state", observed)


def test_a_trial_reaches_each_url(release, webhook, write, tmp_path):
    write("alerts: {}")
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(run_line, "aismixer alerts test --config config.yaml", tmp_path)
        request, _, body = take_post(webhook)
    observed = {"request": request, "type": json.loads(body)["type"]}
    release.expect("alerts/trial", {**observed, "status": outcome.result().returncode})
