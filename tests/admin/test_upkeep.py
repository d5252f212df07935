"""The editor, backups, stations, the machine's page, and the relay meanwhile."""

import io
import threading
import zipfile

from aismixer.doctor.finding import fault, note, ok
from tests.admin.visitor import PASSWORD, Visitor, quick_hash
from tests.support.ais import number_of, numbered
from tests.support.mixer import forwarders
from tests.support.net import free_port, wait_for

ONE = "forwarders:\n  - {id: a, host: 127.0.0.1, port: 9}  # mine\n"


def test_the_editor_shows_each_fault_at_its_line_and_can_check_without_saving(box):
    page, text = box(ONE), "\nassembly: gaurded\ndebug: maybe\n"
    answer = page.owner.submit("/config", text=text.replace("\n", "\r\n"))
    assert "Line 2: assembly cannot be 'gaurded'; did you mean 'guarded'? assembly:" in answer.text
    assert "Line 3: debug is 'maybe'" in answer.text
    assert answer.values["text"] == text
    answer = page.owner.submit(answer, text="debug: true\r\n", action="check")
    assert "is valid" in answer.text
    assert page.text == ONE
    page.owner.submit(answer, text="debug: true\r\n")
    assert page.config.read_bytes() == b"debug: true\n"


def test_a_backup_restores_another_box_and_a_wrong_file_changes_nothing(box):
    old, new = box(ONE), box(name="new/config.yaml")
    backup = old.owner.submit("/backups", action="backup")
    assert "aismixer-backup-2027-01-15.zip" in backup.headers["Content-Disposition"]
    for wrong in (b"", backup.body[:-30]):
        assert new.owner.upload("/backups", wrong).faults.keys() == {"backup"}
    assert new.text == "{}"
    assert "restored" in new.owner.upload("/backups", backup.body).text
    assert new.text == ONE


def test_the_doctor_s_findings_come_worst_first_and_are_in_the_support_bundle(box, monkeypatch):
    page, findings = box(ONE), [ok("all well"), note("hmm", "look"), fault("broken", "mend it")]
    monkeypatch.setattr(page.actions, "findings", lambda: findings)
    assert "Fault: broken To do: mend it Note: hmm" in page.owner.get("/doctor").text
    bundle = zipfile.ZipFile(io.BytesIO(page.owner.submit("/backups", action="support").body))
    assert b"broken" in bundle.read("doctor.txt")


def test_a_box_becomes_a_hub_and_invites_and_cancels(box):
    page = box()
    assert "Make it a hub" in page.owner.get("/stations").text
    form = page.owner.submit("/add/hub")
    assert (form.path, form.values["port"]) == ("/stations", "19999")
    answer = page.owner.submit(form, name="a|b", host="", port="")
    assert answer.faults.keys() == {"name", "host", "port"}
    assert answer.values["name"] == "a|b"
    assert "AIS1-" in page.owner.submit(form, name="pier", host="127.0.0.1").text
    listed = page.owner.get("/stations")
    assert ("pier Cancel" in listed.text, "AIS1-" in listed.text) == (True, False)
    page.owner.submit(listed, name="pier", action="cancel")
    assert page.actions.stations().invitations == []
    assert page.visitor().submit("/sign-in", password=PASSWORD).path == "/"  # No first run.


def test_a_wrong_join_code_is_kept_with_its_message(box):
    answer = box().owner.submit("/join", code="AIS1-ABCDEF")
    assert "mistyped" in answer.faults["code"]
    assert answer.values["code"] == "AIS1-ABCDEF"


def test_new_network_settings_are_offered_for_keeping_as_soon_as_the_owner_is_back(box):
    from tests.admin.box import PaperMachine

    page = box(machine=(machine := PaperMachine()))
    wrong = {"hostname": "a b", "gateway": "c d"}
    answer = page.owner.submit("/machine", wrong)
    assert answer.faults.keys() == wrong.keys()
    assert wrong.items() <= answer.values.items()
    assert "undone in 120 s" in page.owner.submit("/machine", hostname="pier").text
    assert (machine.values["hostname"], machine.values["wifi_password"]) == ("pier", "(stored)")

    back = page.visitor("127.0.0.2")
    home = back.submit("/sign-in", password=PASSWORD)
    assert "Keep the new settings" in home.text
    assert "Keep the new" not in back.submit(home, to="/machine", action="confirm").text
    assert (machine.confirm_within, machine.has_rebooted) == (None, False)
    back.submit("/machine", action="reboot")
    assert machine.has_rebooted


def test_only_the_image_offers_the_machine_s_page(box):
    owner = box(ONE).owner
    assert "/machine" not in owner.get("/").html
    assert "Only the Pi image" in owner.get("/machine").text


def test_a_port_that_another_program_holds_is_shown_beside_its_field(box, mixer, sink):
    mixer.configure().start()
    page, port = box(mixer.path.read_text()), str(sink().port)
    before = page.text
    answer = page.owner.submit("/add/udp-in", listen_ip="127.0.0.1", listen_port=port)
    assert "in use" in answer.faults["listen_port"]
    assert page.text == before


def test_the_relay_loses_nothing_while_the_page_is_used_or_killed(box, mixer, sink, start, write):
    kept, port, sent, stop = sink(), free_port(), [], threading.Event()
    mixer.configure(f"admin: {{listen_port: {port}}}\n{forwarders(kept=kept)}").start()
    write(quick_hash(), "admin/password")
    page = start("admin", "--config", mixer.path, ready="the set-up page is at")

    def relay():
        """It keeps at most 50 in flight, so that no socket's buffer can be what loses one."""
        while not stop.wait(0.002):
            if len(sent) - len(kept.got) < 50:
                mixer.send(numbered(len(sent)))
                sent.append(len(sent))

    ships = threading.Thread(target=relay)
    ships.start()
    try:
        owner, other = Visitor(port), sink()
        owner.sign_in()
        owner.submit("/add/udp", host="127.0.0.1", port=str(other.port))
        other.wait(1)
        for path, typed, words in [
            ("/forwarders/1", {"action": "pause"}, "It is paused."),
            ("/forwarders/0", {"tags": None}, "Saved."),
            ("/settings/station", {"station_id": "pier"}, "Saved."),
            ("/add/udp-in", {"listen_ip": "127.0.0.1", "listen_port": free_port()}, "Saved."),
            ("/config", {"text": "forwarders: ["}, "Line 1"),
            ("/forwarders/1", {"action": "remove"}, "It is removed."),
        ]:
            text = owner.submit(path, typed).text
            assert (words in text, "not in force" in text) == (True, False), text
        page.kill()
        page.wait()
        kept.wait(len(sent) + 100)
    finally:
        stop.set()
        ships.join()
    wait_for(lambda: len(kept.got) >= len(sent))
    assert list(map(number_of, kept.got)) == sent
