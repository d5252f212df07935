"""The audits of the whole system must find each kind of harm, or the drill could never fail."""

from collections import Counter
from itertools import combinations, islice

import pytest

from aismixer.alerts.wording import notice_of
from tests.support.alerts import event
from tools.drill.system import plan
from tools.drill.system.alert_audit import audit_alerts, news_in
from tools.drill.system.books import Arrival, Books, Findings, News, Recorded, Said, Sample, Usage
from tools.drill.system.faults import TROUBLES
from tools.drill.system.message_audit import MessageAudit
from tools.drill.system.plan import AGGREGATOR, HUBS, PLOTTER, SINKS, Episode
from tools.drill.system.usage_audit import audit_usage
from tools.load.captures import made_up

LONG, SHORT, UNSENT = islice(made_up(), 3)
UPLINK, UDPSEC, WHEN = "s00", "s02", 1000.0
SILENT = Episode("silent", UPLINK, 5000, 5120, alert="station udpsec:s00")


class Run:
    """A run in which nothing went wrong."""

    def __init__(self):
        self.books = books = Books({each.name: each for each in plan.stations(3)})
        books.said = {LONG: Said(WHEN, (UPLINK,)), SHORT: Said(WHEN, (UDPSEC,))}
        self.archive = [Recorded(LONG, UPLINK, WHEN), Recorded(SHORT, UDPSEC, WHEN)]
        for sink in SINKS:
            books.arrivals[sink] = [Arrival(LONG, WHEN + 1), Arrival(SHORT, WHEN + 1)]
        for name in (*HUBS, *books.stations):
            books.usage[name] = [Usage(40, 20, 1000)]
        books.episodes = [SILENT]
        books.news = [
            News(t, "north", SILENT.alert, s) for t, s in ((5070, "down"), (5190, "back"))
        ]

    def fault(self, name, subject, began=WHEN - 1):
        self.books.episodes.append(Episode(name, subject, began, began + 20))

    def show(self, mixer, verdict="fault", troubled=(), lost=()):
        sample = Sample(WHEN + 5, verdict, dict.fromkeys(troubled, ""), frozenset(lost), False)
        self.books.samples[mixer] += [sample] * 4

    def misses(self):
        findings = Findings()
        messages = MessageAudit(self.books, findings, 0)
        messages.of_archive(self.archive, self.archive)
        messages.of_sinks(self.archive)
        messages.of_verdicts()
        audit_alerts(self.books, findings, plan.FULL, 0)
        audit_usage(self.books, findings)
        return "\n".join(findings.misses)


def test_a_clean_run_passes():
    assert Run().misses() == ""


@pytest.mark.parametrize(
    ("harm", "miss"),
    [
        (lambda run: run.archive.pop(0), "not recorded: heard by s00"),
        (lambda run: run.archive.pop(1), "lost for no reason"),
        (lambda run: run.archive.append(run.archive[0]), "recorded twice"),
        (lambda run: run.archive.append(Recorded(UNSENT, UPLINK, WHEN)), "never sent"),
        (lambda run: run.archive.append(Recorded(LONG, "s01", WHEN)), "wrong station"),
        (lambda run: run.archive.insert(0, run.archive.pop(0)._replace(time=WHEN + 3)), "mistimed"),
        (lambda run: run.books.note_line(PLOTTER, "hub", LONG[1], WHEN), "never sent"),
        (lambda run: run.books.arrivals[PLOTTER].append(Arrival(LONG, WHEN + 14)), "late at"),
        (lambda run: run.books.arrivals[PLOTTER].append(Arrival(LONG, WHEN + 2)), "repeated at"),
        (lambda run: run.books.arrivals[PLOTTER].pop(), "kept from the plotter"),
        (lambda run: run.show("north", "ok", troubled=["archive"]), "north said ok"),
        (lambda run: run.show("north", lost=["udp:plotter"]), "did not show a loss"),
        (lambda run: run.books.news.pop(0), "raised no alert"),
        (lambda run: run.books.news.pop(1), "raised no recovery"),
        (lambda run: run.books.news.insert(1, run.books.news[0]), "was said to be down"),
        (lambda run: run.books.news.append(News(9000, "north", "hub south", "down")), "not down"),
        (lambda run: run.books.usage["north"].append(Usage(151, 20, 0)), "151 megabytes"),
        (lambda run: run.books.usage[UPLINK].append(Usage(40, 33, 0)), "33 descriptors"),
        (lambda run: run.books.usage[UPLINK].append(Usage(40, 20, 3e6)), "disk_bytes"),
    ],
)
def test_each_harm_is_found(harm, miss):
    harm(run := Run())
    assert miss in run.misses()


@pytest.mark.parametrize(("killed_after", "is_excused"), [(4, True), (6, False), (-2, False)])
def test_a_kill_excuses_only_its_window(killed_after, is_excused):
    run = Run()
    run.archive.pop(0)
    run.fault("station-killed", UPLINK, began=WHEN + killed_after)
    assert (run.misses() == "") == is_excused


def test_a_loss_in_a_fault_must_be_both_counted_and_shown():
    run = Run()
    run.books.arrivals[AGGREGATOR].pop()
    run.fault("aggregator-vanishes", AGGREGATOR)
    assert "lacks 1, and the hubs count 0" in run.misses() and "no sign" in run.misses()
    run.books.drops["south", "tcp:aggregator"] = Counter(not_connected=1)
    run.show("south", troubled=["tcp:aggregator"])
    assert run.misses() == ""


def test_every_item_of_a_real_alert_is_read():
    events = [event(f"station udpsec:s{n}", cause="its input is down") for n in range(5)]
    news = news_in(notice_of(events, "a hub").body, "north", 0)
    assert [(each.subject, each.state) for each in news] == [(e.title, "down") for e in events]


@pytest.mark.parametrize("seed", range(3))
def test_a_schedule_has_every_fault_and_leaves_one_hub_standing(seed):
    order = seed, 1800, plan.FULL, plan.stations(20), TROUBLES
    episodes = plan.schedule(*order)
    assert episodes == plan.schedule(*order)
    assert {each.fault for each in episodes} == {each.name for each in TROUBLES}
    assert sum(bool(each.alert) for each in episodes) >= 10
    together = [(a, b) for a, b in combinations(episodes, 2) if b.began < a.ended]
    assert len(together) > len(episodes)
    assert not any(a.subject == b.subject or {a.subject, b.subject} == {*HUBS} for a, b in together)
