"""The shipped rules, against promtool and against what a mixer really exports."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
import yaml

from aismixer.health.drops import Drop, DropClass
from aismixer.health.report import HubRow, StationRow, UplinkFigures
from tests.support.clock import run_in_fake_time
from tests.support.net import PATIENCE, free_port
from tests.support.process import ROOT

FILE = ROOT / "etc/prometheus-alerts.yaml"
RULES = {rule["alert"]: rule for rule in yaml.safe_load(FILE.read_text())["groups"][0]["rules"]}

# Series of one sample a minute. Each rule is looked at after 50 minutes.
ONE, ZERO, RISING, FALLING = "1x50", "0x50", "0+10x50", "900-10x50"
ONE_BLIP, ONE_GAP = "0x49 1", "1x49 0"
DROPS = "aismixer_{}_dropped_total{{reason='{}'}}".format


def backlog(kind):
    size, is_up = f"aismixer_{kind}_backlog", f"aismixer_{kind}_up"
    return [{size: RISING, is_up: ONE}, {size: FALLING, is_up: ONE}, {size: RISING, is_up: ZERO}]


def gauge(series, bad, *good):
    return [{series: values} for values in (bad, *good)]


CASES = {
    "Gone": gauge("up{job='aismixer'}", ZERO, ONE, ONE_GAP),
    "Restarting": gauge("aismixer_uptime_seconds", "5 65 " * 26, RISING, "9+60x40 9+60x10"),
    "Fault": gauge("aismixer_verdict{verdict='fault'}", ONE, ZERO, ONE_BLIP),
    "NeedsALook": gauge("aismixer_verdict{verdict='check'}", ONE, ZERO, ONE_BLIP),
    "InputDown": gauge("aismixer_input_up", ZERO, ONE, ONE_GAP),
    "StationDown": gauge("aismixer_station_up", ZERO, ONE, ONE_GAP),
    "DestinationDown": gauge("aismixer_destination_up", ZERO, ONE, ONE_GAP),
    "ServiceDown": gauge("aismixer_service_up", ZERO, ONE, ONE_GAP),
    "HubDown": gauge("aismixer_hub_up", ZERO, ONE, ONE_GAP),
    "InputLosing": [
        *gauge(DROPS("input", "kernel"), RISING, "0x46 9x4"),
        {DROPS("input", "not_ais"): RISING},
    ],
    "DestinationLosing": [
        {DROPS("destination", "too_old"): RISING, "aismixer_destination_up": ONE},
        {DROPS("destination", "too_old"): RISING, "aismixer_destination_up": ZERO},
        {DROPS("destination", "filter_type"): RISING, "aismixer_destination_up": ONE},
    ],
    "StationBacklogGrowing": backlog("station"),
    "UplinkBacklogGrowing": backlog("destination"),
    "ReloadRefused": gauge("aismixer_reload_refused", ONE, ZERO, ONE_BLIP),
}
"""For each rule, the series that must fire it, and then some that must not."""


def promtool(*words):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed")
    argv = ["promtool", *words]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=4 * PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr


def test_promtool_accepts_the_rules():
    promtool("check", "rules", FILE)


def test_each_rule_fires_when_it_should_and_only_then(write):
    """promtool is slow to begin a test, so each case is an instance within one test."""

    def fires(alert, labels):
        firing = f"count by (instance) (ALERTS{{alertstate='firing', {alert}}})"
        return {"expr": firing, "eval_time": "50m", "exp_samples": [{"labels": labels, "value": 1}]}

    def of_instance(series, instance):
        metric, _, labels = series.partition("{")
        return f"{metric}{{instance='{instance}', {labels or '}'}"

    series = [
        {"series": of_instance(key, f"{name}-{number}"), "values": values}
        for name, cases in CASES.items()
        for number, case in enumerate(cases)
        for key, values in case.items()
    ]
    checks = [
        fires(f"alertname='Aismixer{name}', instance=~'{name}-.*'", f"{{instance='{name}-0'}}")
        for name in CASES
    ]
    unscraped = fires("alertname='AismixerNotScraped'", "{}")
    tests = [
        {"input_series": series, "promql_expr_test": [*checks, unscraped | {"exp_samples": []}]},
        {"input_series": [], "promql_expr_test": [unscraped]},
    ]
    assert {f"Aismixer{name}" for name in [*CASES, "NotScraped"]} == RULES.keys()
    plan = {"rule_files": [str(FILE)], "tests": [{"interval": "1m", **each} for each in tests]}
    promtool("test", "rules", write(json.dumps(plan), "plan.yaml"))


@pytest.fixture
def exported(mixer, clock):
    """Each metric's labels, for a mixer that has a station, uplinks and drops."""
    parser = pytest.importorskip("prometheus_client.parser")
    from aismixer.web.metrics import render

    async def report():
        forwarders = f"forwarders: [{{host: 127.0.0.1, port: {free_port()}}}]"
        async with mixer.configure(forwarders).in_process(clock).running() as service:
            return service.report()

    plain = run_in_fake_time(report(), clock)
    uplink = UplinkFigures(
        spooled=1, backlog=1, progress=None, time_left=None, bytes_today=0, bytes_this_month=0
    )
    row = replace(plain.destinations[0], drops={Drop.KERNEL: 1}, uplink=uplink)
    station = StationRow(**vars(row), last_heard=None, inputs=[])
    full = replace(plain, inputs=[row], stations=[station], destinations=[row], services=[row])
    full = replace(full, hubs=[HubRow(**vars(row))])
    families = parser.text_string_to_metric_families(render(full).decode())
    return {each.name: set(each.labels) for family in families for each in family.samples}


def test_each_metric_and_label_that_the_rules_name_is_exported(exported):
    named = {name: re.findall(r"aismixer_\w+", rule["expr"]) for name, rule in RULES.items()}
    assert len({metric for metrics in named.values() for metric in metrics}) > 10
    for name, metrics in named.items():
        assert set(metrics) <= exported.keys(), name
        labels = {"instance", "job"}.union(*(exported[metric] for metric in metrics))
        used = re.findall(r"\$labels\.(\w+)", str(RULES[name]["annotations"]))
        assert {*used, *re.findall(r"{(\w+)=", RULES[name]["expr"])} <= labels, name


def test_the_rules_list_exactly_the_drops_that_are_losses():
    listed = "|".join(re.findall(r'reason=~"(.*?)"', FILE.read_text())).split("|")
    lost = {drop for drop in Drop if drop.drop_class is DropClass.LOST}
    assert set(listed) == lost - {Drop.NOT_RECORDED}  # The archive is down while it drops.


def test_the_manual_lists_exactly_the_rules():
    assert set(
        re.findall(r"`(Aismixer\w+)`", (ROOT / "docs/reference/alerts.md").read_text())
    ) == set(RULES)
