"""The banner and the status view."""

from itertools import count

import pytest

from aismixer.health.condition import InputStatus
from aismixer.nmea.status_sentence import encode_status
from tests.support.ais import numbered
from tests.support.browser import DESKTOP, PHONE
from tests.support.harbour import away, ship
from tests.support.net import free_port, wait_for

MARKUP = "<img src=x onerror=alert(1)>"


def udp_to(port, name="plotter"):
    return {"id": name, "host": "127.0.0.1", "port": port}


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_top_names_each_trouble_and_leads_to_its_row(page, hub, screen):
    page.open(hub.url, screen)
    address = f"127.0.0.1:{hub.dead_port}"
    assert page.driver.title.startswith("Fault")
    page.shows("#summary", "Down:", "tcp:dead")
    page.shows("#attention li", "tcp:dead", address, "Down for", "check its host and port")
    page.shows("#attention li", "reload was refused", "no_such_key", "sudo aismixer check")
    page.shows("#senders li", "udp:127.0.0.40")
    for name, phrase in (("tcp:dead", address), ("reload", "no_such_key")):
        page.click("#attention a", name)
        page.shows("li:focus", name, phrase)
        assert page.is_in_sight("li:focus .name")
        assert page.is_in_sight("h1")


def test_senders_on_one_port_each_have_a_row_with_drops_in_words(page, hub):
    page.open(hub.url)
    page.shows("#senders li", "udp:127.0.0.2 ", "Last heard", "1 not AIS")
    assert sorted(page.texts("#senders .name")) == sorted(f"udp:127.0.0.{n}" for n in range(1, 41))
    page.shows("#stations li", "udpsec:pier_4", "127.0.0.1", "Last heard", "this month")
    assert page.ask("document.querySelectorAll('#stations .bars:not([hidden])').length") == 2
    page.shows("#stations li", "udpsec:lighthouse", "Never heard")
    page.shows("#services li", "archive")
    assert not any("_" in text for text in page.texts("#inputs .drops, #senders .drops"))


def test_one_sender_of_forty_that_stops_is_named_at_the_top(page, harbour):
    harbour.input["expect_within"] = 2
    harbour.configure().start()
    numbers = count()
    harbour.deliver(*(numbered(next(numbers)) for _ in range(60)), sender="127.0.0.37")
    for sender in range(1, 41):
        harbour.send(numbered(next(numbers)), sender=f"127.0.0.{sender}")

    def is_named():
        # The others go on, but none is ever busy enough to be missed if this test stalls.
        harbour.send(numbered(number := next(numbers)), sender=f"127.0.0.{1 + number % 36}")
        return page.texts("#verdict") == ["Check Needs a look: udp:127.0.0.37"]

    page.open(harbour.url, PHONE).until(is_named)
    page.shows("#senders li:first-child", "udp:127.0.0.37", "has stopped", "check that sender")
    page.click("#attention a", "udp:127.0.0.37")
    page.shows("#station-view", "udp:127.0.0.37", "has stopped")


def test_a_destination_that_refuses_does_not_look_like_one_that_works(page, harbour, sink):
    port = free_port()
    harbour.configure(forwarders=[udp_to(sink().port), udp_to(port, "deaf")]).start()
    harbour.deliver(*map(numbered, range(100)))
    page.open(harbour.url)
    page.shows("#destinations li:first-child", "udp:deaf", "Lost", "refused, as nothing listened")
    heights = "[...document.querySelectorAll('#destinations path')].map(p => p.getBBox().height)"
    deaf_good, deaf_lost, good, lost = page.ask(heights)
    assert deaf_lost > 10 * deaf_good and (good, lost) == (21, 0)
    rates = [int(text.split()[0].replace(",", "")) for text in page.texts("#destinations .rate")]
    assert rates[0] < rates[1] / 10

    listener, numbers = sink(port), count(100)

    def has_recovered():
        harbour.send(numbered(next(numbers)))
        return any("Last outage" in text for text in page.texts("#destinations .outage"))

    page.until(has_recovered)
    assert listener.got and "nothing listens at" in page.texts("#destinations .outage")[0]


def test_an_input_that_loses_everything_says_so(page, harbour, sink):
    route = {"name": "out", "from_zone": "far", "to": ["udp:plotter"]}
    routing = {"zones": {"far": {"include": ["udp:127.0.0.9"]}}, "routes": [route]}
    harbour.configure(forwarders=[udp_to(sink().port)], routing=routing).start()
    harbour.deliver(*map(numbered, range(138)))
    page.open(harbour.url)
    page.shows(
        "#inputs li", "Lost all 138 messages", "138 matching no route", "0 messages a minute"
    )


def test_silence_is_timed_from_the_last_message_and_one_is_singular(page, proxy):
    def edit(overview):
        overview["inputs"][0] |= {"state": "quiet", "age": 36, "last_active": 97}
        overview["inputs"][1] |= {"per_minute": 1, "history": [1], "lost_history": [0]}

    proxy.edits["/api/overview"] = edit
    page.open(proxy.url)
    page.shows("#inputs li", "Quiet for 97 s", "Last heard 97 s ago")
    page.shows("#inputs li", " 1 message a minute")


def test_a_thousand_faults_are_all_named_and_linked(page, proxy):
    def edit(overview):
        down = {"level": "fault", "group": "station", "reason": "it has gone silent", "age": 98}
        overview["attention"] = [{**down, "name": f"udpsec:s{n}"} for n in range(1000)]
        overview["fleet_size"] = 1000

    proxy.edits["/api/overview"] = edit
    page.open(proxy.url, PHONE)
    page.shows("#summary", "udpsec:s0", "and 997 more")
    page.shows("#attention li", "Down for 98 s")
    page.shows("#large-fleet", "1,000")
    assert page.texts("#attention a") == [f"udpsec:s{n}" for n in range(1000)]
    assert "api/fleet" not in page.ask("probe.requests")


def test_a_refresh_leaves_the_selection_the_focus_and_the_live_region_alone(page, proxy):
    turns = count()

    def edit(overview):
        turn = next(turns)
        overview["summary"] = f"working: {turn} messages a minute in"
        overview["attention"], overview["verdict"] = [], "ok"
        # The two rows change places at each refresh.
        for place, row in enumerate(overview["destinations"]):
            state = "down" if (turn + place) % 2 else "sending"
            row |= {"state": state, "last_active": turn, "needs_a_look": False}

    proxy.edits["/api/overview"] = edit
    page.open(proxy.url).shows("#senders li")
    before = page.driver.execute_script("""
        window.announcements = 0;
        const options = { childList: true, characterData: true, subtree: true };
        new MutationObserver(() => announcements++).observe(announcement, options);
        document.querySelector("#senders a").focus();
        const text = document.querySelector("#destinations .heard").firstChild;
        getSelection().setBaseAndExtent(text, 0, text, 12);
        document.dispatchEvent(new Event("selectionchange"));
        window.focused = document.activeElement;
        return String(getSelection());
    """)
    summary = page.texts("#summary")
    page.refresh(times=5)
    assert page.texts("#summary") != summary
    assert page.ask("String(getSelection())") == before != ""
    assert page.ask("document.activeElement === focused && focused.tagName") == "A"
    assert page.ask("announcements") == 0
    assert page.ask("document.querySelectorAll('[role=status], [aria-live]').length") == 1
    del proxy.edits["/api/overview"]
    page.shows("#announcement", "Fault", "tcp:dead")


def test_it_follows_each_verdict_stays_readable_with_no_answer_and_recovers(page, harbour, sink):
    harbour.configure(forwarders=[udp_to(sink().port)]).start()
    harbour.deliver(b"noise\n")
    page.open(harbour.url, PHONE).shows("h1", "Check")
    harbour.deliver(ship(211000001, away(5, 0)))
    page.shows("#verdict", "OK", "Working")
    assert page.texts("#attention") == []

    harbour.deliver(encode_status(InputStatus(MARKUP, "down", MARKUP + "x" * 80)))
    page.shows("#verdict", "Fault", f"feeder:{MARKUP}")
    page.click("#attention a")
    page.shows("li:focus", MARKUP)
    assert page.ask("document.images.length") == 0
    assert "forwarder" not in page.texts("body")[0].lower()

    page.ask("scrollTo(0, 9999)")
    harbour.process.kill()
    page.shows("#verdict", "No answer", "as of")
    assert page.ask("scrollY") > 0 and page.is_in_sight("h1")
    page.shows("#destinations li", "udp:plotter")
    for scheme in ("light", "dark"):
        page.prefer(scheme)
        assert page.flaws() == []

    harbour.process.wait()
    harbour.start()
    page.shows("#verdict", "OK")
    assert MARKUP not in page.texts("body")[0]


def test_it_asks_only_for_what_the_open_view_needs_and_nothing_while_hidden(page, hub):
    def routes_in_a_while():
        page.ask("probe.requests.splice(0)")
        page.refresh(times=3)
        return {url.partition("?")[0] for url in page.ask("probe.requests")}

    page.open(hub.url + "#map").draws("NORDIC STAR")
    assert "api/map" in routes_in_a_while()
    assert all("since=" in url for url in page.ask("probe.requests") if "api/map" in url)
    page.click("nav a", "Fleet")
    page.shows("#fleet-count", "42")
    assert routes_in_a_while() <= {"api/overview", "api/fleet"}

    set_hidden = """
        Object.defineProperty(document, "hidden", { value: arguments[0], configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
        return probe.pauses.size;
    """
    assert page.driver.execute_script(set_hidden, True) == 0
    assert "Fault" not in page.driver.title
    page.driver.execute_script(set_hidden, False)
    page.refresh()


def test_the_page_is_loaded_again_after_an_upgrade(page, proxy):
    page.open(proxy.url)
    proxy.edits["/api/overview"] = lambda overview: overview.update(version="99.0")
    page.ask("probe.hurry()")
    wait_for(lambda: proxy.paths.count("/api/drop-reasons") == 2)
    page.shows("#about", "aismixer 99.0")
