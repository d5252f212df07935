"""A card that is set up from its folder, with four power cuts; and one that is left as it is."""

import re

from checks.card import BOOT, DATA, Card, fact
from checks.claims import check, has, same
from checks.emulator import GUEST
from checks.programs import run
from checks.station import PORTS, boots, config, get, identity, is_sound, relays, send

WIFI_PASSWORD, CONSOLE_PASSWORD = 'sea "salt" #1', "$(tide) table\\1"
SETTINGS = {
    "old": f"""hostname = pier-old
ethernet_address = {GUEST}/24
ntp_server = 10.0.2.2
wifi_name = Hafen "Süd"
wifi_country = de
wifi_password = {WIFI_PASSWORD}
console_password = {CONSOLE_PASSWORD}
""",
    "new": "hostname = pier-new\nmodems = 0403:6001\n",
}


def scenario(bench):
    second_card(bench, first_card(bench))


def settings_in_force(pi, card):
    same("the host name is from the set-up folder", pi.ssh("hostname"), "pier-old")
    address = pi.ssh("ip -o -4 address show eth0")
    check("so is the fixed address", GUEST in address and "dynamic" not in address, address)
    has("and the time server", pi.ssh("timedatectl show-timesync"), "SystemNTPServers=10.0.2.2")
    wifi = pi.ssh("sudo cat /etc/wpa_supplicant/wpa_supplicant-wlan0.conf")
    has("and the Wi-Fi file", wifi, "country=DE", 'Hafen "Süd"'.encode().hex())
    stored = pi.ssh("sudo getent shadow admin").split(":")[1]
    hashed = run("openssl", "passwd", "-6", "-salt", stored.split("$")[2], CONSOLE_PASSWORD)
    same("and the console password", stored, hashed)
    has("the passwords are gone from FAT", card.read("aismixer/settings.txt"), "= (stored)")
    check(
        "even from its free space",
        not any(card.contains(BOOT, p) for p in (WIFI_PASSWORD, "(tide)")),
    )


def appliance_defaults(pi):
    has("the compiled engine runs", pi.ssh("sudo aismixerctl --json"), '"engine": "native"')
    has("SSH takes keys only", pi.ssh("sudo sshd -T"), "authenticationmethods publickey")
    watchdog = "cat /sys/class/watchdog/*/identity; systemd-analyze cat-config systemd/system.conf"
    has("the watchdog is set up", pi.ssh(watchdog), "BCM2835", "\nRuntimeWatchdogSec=120")
    has("admin can ping", pi.ssh("ping -c 1 127.0.0.1"), " 1 received")
    has("modems that start as disks are switched", pi.ssh("ls /usr/lib/udev"), "usb_modeswitch")

    def dropped():
        rules = pi.ssh("sudo nft list table inet aismixer")
        return int(re.search(r'packets (\d+) bytes \d+ drop comment "other ports"', rules)[1])

    before = dropped()
    check("the firewall drops what no config opened", not pi.answers(9999) and dropped() > before)


def receivers(pi):
    relays("a HAT relays to a listener outside", pi, pi.hat, "old")
    relays("a hot-plugged USB adapter does too", pi, pi.plug(), "old")
    pi.unplug()
    pi.wait("the loss to show", lambda: "is down" in get(pi, "/healthz"))
    line = pi.plug()
    relays("and again after a replug", pi, line, "old")

    written = "sync; awk '{print $7}' /sys/block/mmcblk?/stat"
    before = pi.ssh(written)
    for _ in range(10):
        sentence = send(line)
        pi.wait("a sentence", lambda s=sentence: s in pi.heard(PORTS["old"]))
    same("relaying writes nothing to the card", pi.ssh(written), before)
    return line


def upgrade(pi, deb):
    """The same package with a higher version, from a repository in the guest's RAM."""
    tree, newer = pi.folder / "package", pi.folder / "newer.deb"
    run("dpkg-deb", "--raw-extract", deb, tree)
    control = tree / "DEBIAN/control"
    control.write_text(re.sub(r"(?m)^(Version: .*)", r"\1+newer", control.read_text()))
    run("dpkg-deb", "--root-owner-group", "--build", tree, newer)
    index = f"{control.read_text()}Filename: ./newer.deb\nSize: {newer.stat().st_size}\n"
    index += f"SHA256: {run('sha256sum', newer).split()[0]}\n"
    pi.ssh("mkdir /tmp/repo && cat >/tmp/repo/newer.deb", newer.read_bytes())
    pi.ssh("cat >/tmp/repo/Packages", index.encode())
    pi.ssh("echo 'deb [trusted=yes] copy:/tmp/repo ./' >/tmp/repo.list")
    apt = "sudo apt -o Dir::Etc::SourceList=/tmp/repo.list -o Dir::Etc::SourceParts=-"
    pi.ssh(f"{apt} update && {apt} -y upgrade")
    has("apt upgrade installs a newer package", pi.ssh("dpkg-query --show aismixer"), "+newer")
    is_sound(pi, "it runs on after that")


def first_card(bench):
    card = bench.card("folder")
    card.drop("config.yaml", config("old"))
    card.drop("settings.txt", SETTINGS["old"])
    card.drop("ssh_keys.txt", bench.public_ssh_key)
    with bench.boot(card, "growing-cut") as pi:
        pi.wait("the table to change", lambda: Card(card.path).partitions != card.partitions, 0.02)
    size = fact(card.look(DATA, "stats -h"), "Block count")
    check("power is cut as the data partition grows", int(size) * 4096 < 1 << 30, size)
    with bench.boot(card, "first-boot-cut") as pi:
        pi.wait("a key to reach the card", lambda: card.contains(DATA, "EC PRIVATE KEY"), 0.3)
    check("power is cut during the first boot", "report.txt" not in card.names("aismixer"))

    with bench.boot(card, "relaying-cut") as pi:
        boots(pi)
        size = pi.ssh("df --output=size --block-size=1 /var/lib/aismixer").split()[1]
        check("state_dir has the rest of the card", int(size) > 4 << 30, size)
        settings_in_force(pi, card)
        appliance_defaults(pi)
        made = identity(pi)
        has("the report has the result and keys", card.read("aismixer/report.txt"), "OK", *made[:2])
        line = receivers(pi)
        pi.ssh("echo '# edited' | sudo tee -a /etc/aismixer/config.yaml && sync")
        upgrade(pi, bench.deb)
        has("an edit on the box outlasts it", pi.ssh("cat /etc/aismixer/config.yaml"), "# edited")
        relays("it is relaying as power is cut", pi, line, "old")

    card.drop("config.yaml", config("new"))
    card.drop("settings.txt", SETTINGS["new"])
    with bench.boot(card, "import-cut") as pi:
        pi.wait("the new config to reach the card", lambda: card.contains(DATA, "config_new"), 0.3)
    check("power is cut during an import", "pier-old" in card.read("aismixer/report.txt"))

    # With the folder refused, this boot cannot finish that import, and shows what the cut left.
    card.drop("config.yaml", config("new").replace("forwarders", "fowarders"))
    with bench.boot(card, "bad-config") as pi:
        boots(pi)
        age = pi.ssh("hostname").removeprefix("pier-")
        relays(f"the {age} host name goes with the {age} config, which relays", pi, pi.hat, age)
        report = card.read("aismixer/report.txt")
        has("a bad config is reported", report, "REFUSED", "config.yaml:3:", "'forwarders'")
        same("the keys and machine id survive reboots", identity(pi), made)
        restore(pi, made[0])
    return made


def restore(pi, old_key):
    """Saves a boot by running the import again in this one."""
    pi.plug()
    pi.wait("the adapter", lambda: pi.ssh("ls /dev/ttyUSB0", allow=(0, 2)))
    backup = run("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout")
    for name, text in (("config.yaml", config("new")), ("aismixer_private.pem", backup)):
        pi.ssh(f"sudo writable tee /boot/firmware/aismixer/{name}", text.encode())
    pi.ssh("sudo systemctl restart aismixer-setup")
    report = pi.ssh("sudo cat /boot/firmware/aismixer/report.txt")
    has("the fixed folder is imported", report, "OK. Imported", "pier-new.local")
    in_force = pi.ssh("sudo -u aismixer cat /etc/aismixer/keys/aismixer_private.pem")
    check("a backed-up key is restored", in_force == backup and old_key not in report)
    left = pi.ssh("sudo ls /boot/firmware/aismixer")
    check("and removed from the folder", "aismixer_private.pem" not in left, left)
    same("an exempted modem gets no feeder", pi.ssh("ls /dev/aismixer"), "hat")


def second_card(bench, other):
    card = bench.card("untouched")
    with bench.boot(card, "untouched") as pi:
        pi.wait("the mixer", lambda: "Started aismixer.service" in pi.log())
        page = pi.wait("the status page", lambda: get(pi, "/"))
        has("an untouched card takes DHCP and serves its status page", page, "<html", "working")
        capture = pi.folder / "lan.pcap"
        announced = pi.wait("mDNS", lambda: b"\x08aismixer\x05local\0" in capture.read_bytes())
        check("it announces aismixer.local", announced)
        check("SSH is off without a key", not pi.answers(22))
        same("no unit fails", re.findall(r".*(?:Failed to start|Failed with).*", pi.log()), [])
    report = card.read("aismixer/report.txt")
    made = fact(report, "Station public key"), fact(report, "SSH host key")
    made += (card.look(DATA, "cat /identity/machine-id"),)
    check("two cards have different keys and ids", all(made) and not {*made} & {*other}, made)
