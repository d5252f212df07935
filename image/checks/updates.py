"""A station that is updated while it relays, and has its power cut at each stage of an update.

Its receiver talks from the first instant of every boot. A plain TCP listener shows what the mixer
has heard, and a hub, which is away during the cuts, shows what the spool has kept.
"""

import re
from contextlib import contextmanager

from aismixer.updates.boot_state import BootState, Slot
from checks.card import SLOT_A
from checks.claims import check, has, same, say
from checks.programs import PATIENCE
from checks.station import PORTS, Talker, boots, config, identity, is_sound, report_on
from checks.visitor import Hub

UPDATE = "sudo aismixer update /boot/firmware/new.raucb"
NOT_YET_SAVED = 50
"""Ten seconds' sentences. A power cut loses those that the spool has not written yet."""


def scenario(bench):
    with Hub(bench.work / "updates-hub") as hub:
        Station(bench, hub).go_through_it_all()


def sentences_in(data):
    return re.findall(rb"!AIVDM[^*]*\*..", data)


class Station:
    def __init__(self, bench, hub):
        self.bench, self.hub, self.card = bench, hub, bench.card("updates")
        self.old = bench.bundles.version
        self.new = f"{self.old}.1"
        self.sent, self.relayed = {}, {}
        """The sentences of each boot, by its name."""

    def go_through_it_all(self):
        bench, card = self.bench, self.card
        card.drop("config.yaml", config("old"))
        card.drop("ssh_keys.txt", bench.public_ssh_key)
        card.drop("join.txt", self.hub.invite("pier_4"))
        card.drop("update_certificate.pem", bench.bundles.certificate)
        card.put("new.raucb", bench.bundles.whole(self.new))
        self.hub.start()
        made = self.update()
        self.cut_the_write(made)
        self.cut_the_switch()
        self.cut_the_first_boot()
        self.recover(made)

    @contextmanager
    def running(self, name, slot):
        with self.bench.boot(self.card, name, servers=[self.hub.route]) as pi, Talker(pi) as talker:
            boots(pi)
            has(f"it is in slot {slot}", pi.ssh("cat /proc/cmdline"), f"rauc.slot={slot}")
            check("and relays", pi.wait("a sentence", lambda: pi.heard(PORTS["old"])))
            self.sent[name] = talker.sent
            yield pi
        self.relayed[name] = sentences_in(pi.heard(PORTS["old"]))

    def is_kept(self, pi, slot, version):
        pi.wait("the proof", lambda: "has proved itself in slot" in pi.log())
        same("the slot is kept", self.card.boot_state.read(), BootState(slot))
        has("the report says so", report_on(pi), f"{version}, in slot {slot}", "has proved itself")

    def hub_sees(self, pi, *wanted):
        def seen():
            image = self.hub.image_of_station()
            outcome = (image.get("last_update") or {}).get("outcome")
            return (image.get("version"), image.get("slot"), outcome) == wanted

        check(f"the hub shows {wanted}", pi.wait(f"the hub to show {wanted}", seen))

    def update(self):
        with self.running("updating", "A") as pi:
            made = identity(pi)
            self.hub_sees(pi, self.old, "A", None)
            first = len(self.sent["updating"])
            say("Installing")
            has("an update is installed", pi.ssh(UPDATE), "Slot B goes on trial")
            self.during_update = self.sent["updating"][first:]
            pi.wait_for_reset()
        missing = {*self.during_update} - {*self.relayed["updating"]}
        same(f"all {len(self.during_update)} sentences of that time are relayed", missing, set())
        return made

    def cut_the_write(self, made):
        card = self.card
        with self.running("write-cut", "B") as pi:
            self.is_kept(pi, Slot.B, self.new)
            self.hub_sees(pi, self.new, "B", "kept")
            same("the keys and the machine id have survived", identity(pi), made)
            self.has_all("updating", pi, but_last=0, since=self.during_update[0])
            self.hub.stop()
            say("The hub is away")
            before = card.start_of(SLOT_A)
            pi.ssh(f"{UPDATE} >/dev/null 2>&1 &")
            pi.wait("the write", lambda: card.start_of(SLOT_A) != before)
        same("power is cut during the write", card.boot_state.read(), BootState(Slot.B))

    def cut_the_switch(self):
        state = self.card.boot_state
        with self.running("switch-cut", "B") as pi:
            has("it says what happened", report_on(pi), "was not installed: the power failed")
            back = pi.ssh("sudo aismixer update --rollback 2>&1", allow=(1,))
            has("it will not go back to half a slot", back, "holds no version that has worked")
            pi.ssh(f"{UPDATE} >/dev/null 2>&1 &")
            pi.wait("the switch", lambda: state.read().trial, 0.005, PATIENCE)
        same("power is cut at the switch", state.read(), BootState(Slot.B).with_trial())

    def cut_the_first_boot(self):
        with self.bench.boot(self.card, "trial-cut") as pi, Talker(pi):
            pi.wait("the mixer", lambda: "Started aismixer.service" in pi.log(), 0.2)
        left = self.card.boot_state.read()
        same("power is cut in the new slot's first boot", left, BootState(Slot.B, Slot.A, 1))

    def recover(self, made):
        with self.running("second-try", "A") as pi:
            self.is_kept(pi, Slot.A, self.new)
            has("it can go back", pi.ssh("sudo aismixer update --rollback"), "Slot B goes on trial")
            pi.wait_for_reset()
        with self.running("gone-back", "B") as pi:
            self.hub.start()
            self.is_kept(pi, Slot.B, self.new)
            self.has_all("second-try", pi, but_last=0)
            for name in ("write-cut", "switch-cut"):
                self.has_all(name, pi, but_last=NOT_YET_SAVED)
            same("the keys and the machine id have survived", identity(pi), made)
            is_sound(pi, "it runs on")
            ends = re.findall("booted|good order", pi.ssh("cat /data/journal/warnings.log"))
            clean, cut = ["booted", "good order"], ["booted"]
            same("the journal tells reboots from cuts", ends, clean + 3 * cut + clean + cut)

    def has_all(self, boot, pi, but_last, since=None):
        """What the mixer relayed in that boot has no gap, and the hub's archive has it."""
        sent, relayed = self.sent[boot], self.relayed[boot]
        relayed = relayed[relayed.index(since) if since else 0 :]
        first = sent.index(relayed[0])
        same(f"{boot}: it relayed with no gap", relayed, sent[first : first + len(relayed)])

        def missing():
            recorded = set(sentences_in(self.hub.recorded()))
            return [len(relayed) - n for n, each in enumerate(relayed) if each not in recorded]

        pi.wait(f"the spool of {boot}", lambda: max(missing(), default=0) <= but_last, 5)
        say(f"ok  {boot}: the hub has all {len(relayed)} but the last {len(missing())}")
