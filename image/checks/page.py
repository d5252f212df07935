"""A card that is set up with no YAML: from the page, and with a join code."""

from checks.card import BOOT, fact
from checks.claims import check, has, same
from checks.emulator import GUEST, LISTENER, MOVED_GUEST
from checks.station import PORTS, arrives, boots, get, is_sound, report_on
from checks.visitor import Hub, Visitor

WIFI_PASSWORD, PAGE_PASSWORD = 'sea "salt" #1', "chosen on the page"


def scenario(bench):
    with Hub(bench.work / "page-hub") as hub:
        set_up(bench, hub)


def first_visit(pi, line):
    report, page = report_on(pi), Visitor(pi.ports[8443])
    has("the report gives the page's address", report, "https://aismixer.local:8443")
    has("the page asks for a password", pi.wait("the page", lambda: page.get("/")), "one-time code")
    same("its certificate is the report's", page.fingerprint, fact(report, "Certificate SHA-256"))
    code = fact(report, "One-time code")
    home = page.submit("/sign-in", code=code, password=PAGE_PASSWORD, again=PAGE_PASSWORD)
    has("the report's code sets the password", home, "/sign-out")
    has(
        "a destination is saved", page.submit("/add/tcp", host=LISTENER, port=PORTS["old"]), "Saved"
    )
    arrives("and it gets messages", pi, line, lambda: pi.heard(PORTS["old"]))
    return page


def joins(pi, card, line, hub, code):
    gone = not card.contains(BOOT, code.strip())
    check("the join code is gone from FAT, even from its free space", gone)
    pi.wait("a first try", lambda: "join code will be tried again" in pi.log())
    has("it waits for its hub", report_on(pi), "Join code: WAITING")
    hub.start()
    pi.wait("the join", lambda: "Join code: JOINED" in report_on(pi), 5)
    has("the journal says that it has joined", pi.log(), f"has joined {LISTENER} as 'pier_4'")
    arrives("and the hub gets messages", pi, line, hub.heard)


def network_trials(pi, page):
    def network():
        return pi.ssh("hostname; ip -o -4 address show eth0")

    def is_in_force(number):
        return pi.log().count("new network settings are on trial") >= number

    has("a bad host name is refused", page.submit("/machine", hostname="a b"), "aria-invalid")
    page.submit("/machine", hostname="pier-lost", ethernet_address=f"{MOVED_GUEST}/24")
    pi.wait("the trial", lambda: is_in_force(1))
    page.port = pi.moved_page
    shown = pi.wait("the new address", lambda: page.fields("/machine"))
    same("the page answers at a new address, with no reboot", shown["hostname"], "pier-lost")
    page.port = pi.ports[8443]
    pi.wait("the undoing", lambda: "have been undone" in pi.log())
    pi.wait("the old address", lambda: pi.answers(22))
    now = network()
    is_back = now.startswith("aismixer\n") and "dynamic" in now and MOVED_GUEST not in now
    check("a change that nobody confirms is undone", is_back, now)

    wifi = {"wifi_name": "Süd", "wifi_country": "DE", "wifi_password": WIFI_PASSWORD}
    page.submit("/machine", hostname="pier-kept", ethernet_address=f"{GUEST}/24", **wifi)
    pi.wait("the trial", lambda: is_in_force(2))
    pi.wait("the page", lambda: page.get("/admin.css"))
    has("another is confirmed", page.submit("/machine", action="confirm"), "settings stay")
    now = network()
    check("and is in force", now.startswith("pier-kept\n") and "dynamic" not in now, now)
    is_sound(pi, "it runs on after all that")

    page.submit("/machine", hostname="pier-cut")
    pi.wait("the trial", lambda: is_in_force(3))
    has("the page reboots it during a third", page.submit("/machine", action="reboot"), "Rebooting")
    pi.wait_for_reset()


def set_up(bench, hub):
    card, code = bench.card("page"), hub.invite("pier_4")
    card.drop("join.txt", code)
    card.drop("ssh_keys.txt", bench.public_ssh_key)
    with bench.boot(card, "page", servers=[hub.route]) as pi:
        boots(pi)
        sdr = "grep ^sdr: /etc/aismixer/config.yaml; systemctl show -p ActiveState aismixer-sdr"
        has("SDR is on, and idle with no dongle", pi.ssh(sdr), "if_plugged_in", "=inactive")
        health = get(pi, "/healthz")
        check("which is no fault", "working" in health and "sdr" not in health, health)
        line = pi.hat
        page = first_visit(pi, line)
        joins(pi, card, line, hub, code)
        network_trials(pi, page)

    card.drop("settings.txt", card.read("aismixer/settings.txt") + "\nadmin_password = on the card")
    with bench.boot(card, "page-rebooted", servers=[hub.route]) as pi:
        boots(pi)
        same("it comes back with the confirmed host name", pi.ssh("hostname"), "pier-kept")
        has("and says why", card.read("aismixer/report.txt"), "have been undone", "JOINED")
        arrives("the card's config.yaml has not undone the join", pi, pi.hat, hub.heard)
        page = Visitor(pi.ports[8443])
        pi.wait("the page", lambda: page.get("/"))
        home = page.submit("/sign-in", password="on the card")
        has("admin_password replaces the page's password", home, "/sign-out")
        shown = page.fields("/machine")
        wifi = shown["wifi_name"], shown["wifi_password"]
        same("and leaves the page's Wi-Fi settings", wifi, ("Süd", "(stored)"))
