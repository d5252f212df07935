"""Forms, and what they do to the config. No mixer runs here, so no host is ever contacted."""

import pytest

from aismixer.actions.protocol import ActionFailed
from tests.support.mixer import routed

ONE = "forwarders:\n  - {id: a, host: 127.0.0.1, port: 9}  # mine\n"


@pytest.mark.parametrize(
    ("preset", "typed", "entry"),
    [
        ("aishub", {}, "aishub, host: data.aishub.net, port: 2345, tags: false, own_ship: as_vdm"),
        ("marinetraffic", {}, "marinetraffic, host: 5.9.207.224, port: 2345, tags: false"),
        ("myshiptracking", {}, "myshiptracking, host: 178.162.215.175, port: 2345, tags: false"),
        ("aisfriends", {}, "aisfriends, host: ais.aisfriends.com, port: 2345, tags: false"),
        (
            "vesselfinder",
            {"type": "tcp"},
            "vesselfinder, type: tcp, host: ais.vesselfinder.com, port: 2345, tags: false",
        ),
        ("udp", {"host": " ::1 "}, 'feed, host: "::1", port: 2345, tags: false'),
        ("tcp", {"host": "h", "tags": "on"}, "feed, type: tcp, host: h, port: 2345"),
        ("tcp-in", {"host": "h"}, "receiver, host: h, port: 2345"),
    ],
)
def test_a_preset_adds_one_plain_line_to_the_packaged_config(box, packaged, preset, typed, entry):
    page = box(packaged(9))
    before = page.text.splitlines()
    answer = page.owner.submit(f"/add/{preset}", typed, port="2345")
    assert "not in force yet" in answer.text
    after = [line for line in page.text.splitlines() if line != "tcp_inputs:"]
    after.remove(f"  - {{id: {entry}}}")
    assert after == before


def test_every_form_shows_all_its_wrong_fields_at_once_and_keeps_what_was_typed(box):
    from aismixer.admin import presets

    page = box(ONE)
    forms = {f"/add/{name}": form for name, form in presets.PRESETS.items()}
    forms |= {f"/settings/{name}": form for name, form in presets.SECTIONS.items()}
    for path, form in forms.items():
        # The fields that take any line of text are given something too long.
        wrong = {
            field.key: "a:{b}" * (900 if field.key in ("topic", "feeder.input.port") else 110)
            for field in form.fields
            if field.kind in ("text", "number", "list")
        }
        answer = page.owner.submit(path, wrong)
        assert answer.status == 400
        assert wrong.keys() <= answer.faults.keys(), path
        assert wrong.items() <= answer.values.items()
    assert page.text == ONE


@pytest.mark.parametrize(
    ("path", "typed", "faults"),
    [
        (
            "/add/mqtt",
            {"port": "0", "password_file": "hunter2"},
            {"host": "Fill this in.", "port": "This must be a whole number from 1 to 65535."},
        ),
        ("/settings/station", {"position.lat": "54"}, {"position.lon": "Fill this in."}),
        (
            "/add/udp",
            {"id": "a", "host": "h", "port": "1"},
            {"id": "The id 'a' is already used on line 2; rename one."},
        ),
        (
            "/forwarders/0",
            {"id": "a\x00b", "port": ""},
            {
                "id": "This is too long, or has an invisible character. Retype it.",
                "port": "Fill this in.",
            },
        ),
    ],
)
def test_the_message_beside_a_field(box, path, typed, faults):
    answer = box(ONE).owner.submit(path, typed)
    assert answer.faults == faults
    assert typed.items() <= answer.values.items()


def test_a_folded_field_is_opened_for_its_fault(box):
    owner = box().owner
    assert "<details>" in owner.submit("/add/udp-in", listen_port="x").html
    assert "<details open>" in owner.submit("/add/udp-in", allow_from="boat").html


def test_a_fault_elsewhere_is_named_by_its_own_line_and_blames_no_field(box, write):
    page = box("# note\n\nforwarders: [{host: 127.0.0.1}]\n")
    answer = page.owner.submit("/settings/serial", {"feeder.input.port": "/dev/ttyUSB0"})
    assert answer.faults == {}
    assert "In config.yaml, line 3: this udp forwarder needs 'port'" in answer.text

    write(ONE)
    write("\n\n\nnonsense: 1\n", "udp_alias_map.yaml")
    answer = page.owner.submit("/forwarders/0", port="10")
    assert answer.faults == {}
    assert "In udp_alias_map.yaml" in answer.text


def test_an_entry_is_changed_paused_resumed_removed_and_brought_back(box):
    page = box(ONE)
    page.owner.submit("/forwarders/0")
    assert page.text == ONE
    page.owner.submit("/forwarders/0", port="10", tags=None)
    changed = ONE.replace("9}", "10, tags: false}")
    assert page.text == changed
    assert "a paused" in page.owner.submit("/forwarders/0", action="pause").text
    assert page.values["forwarders"][0]["paused"] is True
    page.owner.submit("/forwarders/0", action="resume")
    assert page.text == changed
    home = page.owner.submit("/forwarders/0", action="remove")
    assert page.values["forwarders"] is None
    page.owner.submit(home, to="/undo")
    assert page.text == changed


def test_a_second_entry_from_a_preset_gets_a_name_of_its_own(box):
    page = box()
    for port in ("1", "2"):
        page.owner.submit("/add/plotter", listen_port=port)
    assert [each["id"] for each in page.values["forwarders"]] == ["plotter", "plotter_2"]


def test_the_station_takes_a_decimal_comma_and_can_be_emptied_again(box):
    page = box("station_id: null\n")
    typed = {"station_id": "Пристань 4", "position.lat": "54,32", "position.lon": "-0.00005"}
    page.owner.submit("/settings/station", typed)
    position = {"lat": 54.32, "lon": "-0.00005"}
    assert page.values == {"station_id": "Пристань 4", "position": position}
    page.owner.submit("/settings/station", dict.fromkeys(typed, ""))
    assert page.values == {"station_id": ""}  # With no key, the name would be mixstation_1.


def test_a_serial_receiver_is_named_found_again_and_removed(box):
    page = box(ONE)
    typed = {"feeder.input.port": "/dev/ttyUSB0", "feeder.input.baudrate": "38400"}
    assert 'href="/settings/serial"' in page.owner.submit("/settings/serial", typed).html
    assert page.values["feeder"] == {"input": {"port": "/dev/ttyUSB0", "baudrate": 38400}}
    page.owner.submit("/settings/serial", dict(zip(typed, ("", "auto"), strict=True)))
    assert page.text == ONE


def test_a_password_goes_in_a_file_is_never_shown_and_can_be_removed(box):
    pytest.importorskip("paho")
    page = box()
    page.owner.submit("/add/mqtt", host="127.0.0.1", username="me", password_file="hunter2")
    secret = page.config.parent / page.values["forwarders"][0]["password_file"]
    assert secret.read_text() == "hunter2\n"
    assert "hunter2" not in page.text + page.owner.get("/forwarders/0").html
    page.owner.submit("/forwarders/0", port="1884")
    assert page.config.parent / page.values["forwarders"][0]["password_file"] == secret
    page.owner.submit("/forwarders/0", username="", password_file="")
    assert page.values["forwarders"] == [
        {"id": "broker", "type": "mqtt", "host": "127.0.0.1", "port": 1884, "format": "json"}
    ]


def test_no_form_reaches_outside_the_folder(box, write):
    page, outside = box(ONE, "box/config.yaml"), write("{}", "aliases.yaml")
    answer = page.owner.submit("/settings/serial", {"feeder.input.port": str(outside)})
    assert "may not use" in answer.faults["feeder.input.port"]
    answer = page.owner.submit("/config", text=f"{ONE}udp_alias_map_file: ../aliases.yaml")
    assert "Line 3" in answer.text
    assert page.text == ONE


@pytest.mark.parametrize(
    ("path", "typed"),
    [
        ("/forwarders/0", {"port": "10"}),
        ("/forwarders/0", {"action": "remove"}),
        ("/settings/station", {"position.lat": "1", "position.lon": "2"}),
        ("/config", {"text": "debug: true"}),
    ],
)
def test_a_hand_edit_is_never_overwritten_however_often_the_form_is_sent(box, write, path, typed):
    page = box(ONE)
    form, by_hand = page.owner.get(path), f"{ONE}station_id: by_hand\n"
    write(by_hand)
    for _ in range(2):
        form = page.owner.submit(form, typed)
        assert "has changed since" in form.text
        assert "action" in typed or typed.items() <= form.values.items()
        assert page.text == by_hand


def test_a_new_entry_is_added_to_a_hand_edit_at_the_second_try(box, write):
    page = box(ONE)
    form = page.owner.get("/add/plotter")
    write(f"{ONE}station_id: by_hand\n")
    form = page.owner.submit(form, listen_port="2000")
    assert len(page.values["forwarders"]) == 1
    page.owner.submit(form)
    assert page.values["forwarders"][1]["listen_port"] == 2000
    assert page.values["station_id"] == "by_hand"


def test_what_was_typed_is_kept_when_the_disk_is_full(box, monkeypatch):
    def fail(*_):
        raise ActionFailed("the disk is full")

    page = box(ONE)
    monkeypatch.setattr(page.actions, "save", fail)
    for path, typed in [("/forwarders/0", {"port": "10"}), ("/config", {"text": "debug: true"})]:
        answer = page.owner.submit(path, typed)
        assert "disk is full" in answer.text
        assert typed.items() <= answer.values.items()


def test_routes_are_told_of_and_never_broken(box):
    page = box(ONE + routed("a"))
    before = page.text
    assert "udp:a" in page.owner.submit("/forwarders/0", id="b").text
    assert "Nothing has changed" in page.owner.submit("/forwarders/0", action="remove").text
    assert page.text == before
    assert "No route reaches forwarder tcp_server:plotter" in page.owner.submit("/add/plotter").text


def test_a_value_that_no_field_can_hold_is_left_alone(box):
    page = box("udp_inputs: [{listen_ip: 127.0.0.1, listen_port: 9, allow_from: []}]\n")
    assert "Allow from can be changed only in" in page.owner.get("/udp_inputs/0").text
    page.owner.submit("/udp_inputs/0", listen_port="10")
    assert page.values["udp_inputs"] == [
        {"listen_ip": "127.0.0.1", "listen_port": 10, "allow_from": []}
    ]


@pytest.mark.parametrize(
    "config",
    [
        b"",
        b"\xff\x00",
        "forwarders: [{",
        "- a list",
        "a: 1\n---\nb: 2",
        "forwarders: 5\nposition: [1]\nfeeder: x\nuplink_inputs: {a: b}",
        "forwarders: [5]\nudp_inputs: [null, [1], {id: [a], listen_ip: {a: b}, paused: []}]",
        "forwarders: [{id: {a: b}, type: [c], host: h, port: [1], pass_through: [[1]]}]",
        "forwarders: [{type: uplink, host: [a, {host: b, port: 2}], port: 1}]",
        "forwarders:\n- &a {host: 127.0.0.1, port: 9}\n- *a\n- {<<: *a, port: 10}",
        "forwarders: &a [*a]",
        "{forwarders: [{host: 127.0.0.1, port: 9}], ? [a]: b, station_id: !!binary AA==}",
        "forwarders:\n  - host: !odd >\n      127.0.0.1\n    port: 9\n    port: 10\n...\n",
    ],
)
def test_no_config_breaks_a_page(box, config):
    owner = box(config).owner
    typed = {"host": "127.0.0.1", "port": "11", "station_id": "a", "name": "a"}
    answers = [owner.get("/"), owner.get("/live"), owner.get("/udp_inputs/2")]
    for path in ("/add/udp", "/forwarders/0", "/settings/station", "/stations", "/config"):
        answers += [form := owner.get(path), owner.submit(form, typed)]
    answers += [owner.submit("/forwarders/0", action=action) for action in ("pause", "remove")]
    assert [answer.path for answer in answers if answer.status == 500] == []
    assert "Saved" in owner.submit("/config", text=ONE).text
