"""The mixer and the command as real processes, with real Apprise."""

import re
import socket

from tests.support.alerts import SECRET
from tests.support.net import free_port, wait_for
from tests.support.process import aismixer


def test_one_alert_and_one_recovery_across_a_restart(mixer, urls, web):
    receiver, port = web(), free_port()
    urls(receiver.url)
    mixer.configure(f"""
        station_id: harbour
        alerts: {{after: 0}}
        forwarders: [{{id: port, type: tcp, host: 127.0.0.1, port: {port}}}]
    """).start(PYTHONPROFILEIMPORTTIME="1")
    body = receiver.wait(1)[0].json["message"]
    assert f"Address: 127.0.0.1:{port}\n" in body
    assert f"From aismixer, harbour on {socket.gethostname()}" in body
    wait_for(lambda: mixer.row("alerts", ["services"])["total"] == 1)
    assert mixer.process.stop() == 0
    assert SECRET not in mixer.process.log
    imported = re.findall(r"(?m)^import time:.*\| +([\w.]+)$", mixer.process.log)
    assert "aismixer.alerts.service" in imported
    assert not {"apprise", "requests", "sqlite3"}.intersection(imported)

    mixer.start().wait("tcp:port", state="down")
    with socket.create_server(("127.0.0.1", port)):
        receiver.wait(2)
    assert receiver.titles() == ["forwarder tcp:port is down", "forwarder tcp:port is back"]


def test_the_trial_reports_on_each_url(write, urls, web):
    receiver = web()
    urls("# ours", f"nosuch://{SECRET}", receiver.url)
    done = aismixer("alerts", "test", "--config", write("alerts: {}"))
    assert done.returncode == 1
    assert "FAULT  Apprise does not accept the URL on line 2 (nosuch)" in done.stdout
    assert "ok     sent to the URL on line 3 (json)" in done.stdout
    assert SECRET not in done.stdout + done.stderr
    assert receiver.titles() == ["a trial alert"]


def test_the_trial_succeeds_if_every_url_takes_it(write, urls, mail):
    urls(mail.url)
    assert aismixer("alerts", "--config", write("alerts: {}"), "test").returncode == 0
    assert mail.got[0]["Subject"].endswith(": a trial alert")


def test_the_trial_says_how_to_turn_alerts_on(write):
    done = aismixer("alerts", "test", "--config", write("{}"))
    assert (done.returncode, "add the line 'alerts: {}'" in done.stderr) == (78, True)
