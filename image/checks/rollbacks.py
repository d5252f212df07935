"""Bundles that are refused, and three that are installed, each from another source, and fail."""

from aismixer.updates.boot_state import Slot
from checks.bundles import serving
from checks.claims import check, has, same
from checks.emulator import LISTENER, WEB_PORT
from checks.station import boots, config, get, relays, report_on
from checks.visitor import Visitor

PASSWORD = "typed on the card"
BROKEN_MIXER = (
    "/usr/lib/python3/dist-packages/aismixer/cli/run.py",
    "raise SystemExit('a bug in this version')",
)


def scenario(bench):
    card, bundles = bench.card("rollbacks"), bench.bundles
    card.drop("config.yaml", config("old") + "admin: {listen_ip: 0.0.0.0}\n")
    card.drop("ssh_keys.txt", bench.public_ssh_key)
    card.drop("settings.txt", f"admin_password = {PASSWORD}\n")
    card.drop("update_certificate.pem", bundles.certificate)
    card.put("aismixer/foreign.raucb", bundles.hollow("90.0", signer=bundles.stranger))
    card.put("broken-mixer.raucb", bundles.whole("93.0", [BROKEN_MIXER]))
    no_kernel, no_root = bundles.hollow("91.0"), bundles.hollow("92.0", with_kernel=True)

    with serving(no_kernel) as route:
        with bench.boot(card, "refusing", servers=[route]) as pi:
            boots(pi)
            from_a_stranger(pi)
            in_window(pi)
        with bench.boot(card, "kernel-broken", servers=[route]) as pi:
            is_back(pi, card, "91.0", "its kernel cannot be read")
            pi.ssh("sudo systemd-run --wait aismixer unit update window")
            same("the timer does not install it again", card.boot_state.read().trial, None)
            refusals(pi, bundles, no_kernel.read_bytes())
            signed_in(pi).upload("/updates", "/updates/upload", no_root)
            pi.wait_for_reset()

    for name in ("root-broken", "root-broken-again"):
        with bench.boot(card, name) as pi:
            pi.wait_for_reset()
            has("a slot with no system reboots by itself", pi.log(), "rauc.slot=B")
    with bench.boot(card, "root-rolled-back") as pi:
        is_back(pi, card, "92.0", "did not finish booting in two tries")
        has("the page says so too", signed_in(pi).get("/updates"), "92.0 was rolled back")
        pi.ssh("sudo writable mv /boot/firmware/broken-mixer.raucb /boot/firmware/aismixer")
        pi.ssh("sudo systemctl start aismixer-update@card")
        pi.wait_for_reset()
    check(
        "an installed bundle leaves the folder", "broken-mixer.raucb" not in card.names("aismixer")
    )

    with bench.boot(card, "mixer-broken") as pi:
        pi.wait_for_reset()
    with bench.boot(card, "mixer-rolled-back") as pi:
        is_back(pi, card, "93.0", "its mixer did not start and stay up: a bug in this version")
        has("so does the journal", pi.ssh("cat /data/journal/warnings.log"), "93.0 is rolled back")
        full_partition(pi)


def signed_in(pi):
    page = Visitor(pi.ports[8443])
    pi.wait("the page", lambda: page.get("/"))
    page.submit("/sign-in", password=PASSWORD)
    return page


def from_a_stranger(pi):
    pi.wait("the card's bundle", lambda: "was refused" in report_on(pi), 5)
    has(
        "a stranger's bundle on the card is refused", report_on(pi), "not signed by the certificate"
    )
    has("and set aside", pi.ssh("sudo ls /boot/firmware/aismixer"), "foreign.raucb.refused")


def refusals(pi, bundles, good):
    signature_size = int.from_bytes(good[-8:]) + 8
    cases = {
        "it has no signature": good[:-signature_size],
        "it is for aismixer-pi5": bundles.hollow("90.1", board="pi5").read_bytes(),
        "it is damaged": good[:500_000] + bytes(16) + good[500_016:],
    }
    for cause, data in cases.items():
        said = pi.ssh("cat >/tmp/b.raucb; sudo aismixer update /tmp/b.raucb 2>&1", data, (1,))
        has(f"refused: {cause}", said, cause)


def in_window(pi):
    url = f"http://{LISTENER}:{WEB_PORT}/aismixer.raucb"
    saved = signed_in(pi).submit("/updates", update_url=url, update_window="00:00-24:00")
    has("the page sets a URL and a window", saved, "Saved")
    has("the timer is waiting", pi.ssh("systemctl list-timers"), "aismixer-update@window")
    pi.ssh("sudo systemctl start aismixer-update@window")
    pi.wait_for_reset()


def is_back(pi, card, version, cause):
    boots(pi)
    state = card.boot_state.read()
    same("it is back in slot A", (state.proven, state.trial), (Slot.A, None))
    relays("and relays", pi, pi.hat, "old")
    has("the report says why", report_on(pi), f"version {version} was rolled back", cause)
    has("so does health", get(pi, "/api/overview"), f"version {version} was rolled back", cause)


def full_partition(pi):
    fill = "fallocate -l $(df --output=avail -B 1 . | tail -n 1) a; cat /dev/zero >b"
    said = pi.ssh(f"sudo -u aismixer sh -c 'cd /var/lib/aismixer; {fill}' 2>&1", allow=(1,))
    has("the relay's user has filled the data partition", said, "No space left")
    pi.ssh("sudo writable tee /boot/firmware/aismixer/config.yaml", config("new").encode())
    pi.ssh("sudo systemctl restart aismixer-setup")
    has("settings are still imported", report_on(pi), "OK. Imported config.yaml")
