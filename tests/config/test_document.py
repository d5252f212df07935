"""Files as people save them, and what YAML itself stumbles on."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aismixer.config.document import MAX_FILE_BYTES, parse_document
from aismixer.config.faults import MAX_FAULTS, ConfigError
from aismixer.config.load import load
from aismixer.config.mixer import Config

CLEAN = """\
station_id: Förde
udp_inputs:
  - id: roof
    listen_ip: 127.0.0.1
    listen_port: 4001
"""
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 9)
)


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode("utf-16-le"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        CLEAN.rstrip(),
        "---\n" + CLEAN.replace("\n", "  # note\n\n"),
        CLEAN.replace("4001", '"4001"'),
        CLEAN.replace("id: roof", "<<: {id: roof, listen_port: 1}"),
        CLEAN + "  -\n",
        CLEAN + "forwarders:\n#  - host: x\ndedup:\n#  ttl: 1\nlimits:\nrouting:\n#  zones:\n",
    ],
    ids=range(11),
)
def test_another_way_to_save_the_file_gives_the_same_config(write, data):
    config = load(write(data)).config
    assert config == load(write(CLEAN)).config
    assert (config.station_id, config.inputs[0].listen_port) == ("Förde", 4001)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("dedup:\n\tttl: 3\n", 2, "has a tab, which YAML forbids; use spaces"),
        ("\ufeffdedup:\r\n\tttl: 3\r\n".encode("utf-16-le"), 2, "has a tab"),
        ("debug: true\n# note\ndebug: false\n", 3, "given twice, first on line 1; keep one"),
        ("forwarders:\n- host: a\n  port: 1\n  host: b\n", 4, "start a new list entry"),
        ("udp_inputs:\n- listen_ip: ::\n", 2, 'quote it, like "::"'),
        ("udp_inputs:\n- {listen_ip: ::1}\n", 2, 'quote it, like "::1"'),
        ("routing:\n  zones:\n    all: {include: [*]}\n", 3, 'quote it, like "*"'),
        ("debug:true\nstation_id: a\n", 1, "put a space after the colon"),
        ("station_id: a\ndebug:true\n", 2, "put a space after the colon"),
        ("debug:\xa0true\nstation_id: a\n", 1, "no-break space"),
        ("debug:\xa0true  # why\nstation_id: a\n", 1, "no-break space"),
        ("debug:true\n\n# why\nstation_id: a\n", 1, "put a space after the colon"),
        ("dedup:\n\xa0\xa0ttl: 3\n", 2, "no-break space"),
        ("station_id: a\n  debug: true\n", 2, "line this up with its neighbours"),
        ("to:\n- udp:hub\n    name: a\n", 3, "line this up with its neighbours"),
        ("station_id: 'a\ndebug: true\n", 1, "close each quote"),
        ("station_id: @sea\n", 1, "put the value in quotes"),
        ("station_id: !sea\n", 1, "put the value in quotes"),
        ('udp_alias_map_file: "C:\\Users"\n', 1, "use single quotes"),
        ("```yaml\ndebug: true\n```\n", 1, "Markdown fence"),
        ("debug: true\n---\ndebug: false\n", 2, "remove the '---'"),
        ("debug: true\n# Förde\n".encode("cp1252"), 2, "save the file as UTF-8"),
        ("# ööööööööööööööööööö\n\n\nstation_id: \x07\n", 4, "retype the line"),
        ("[a]: 1\n", 1, "a key must be a plain word"),
        ("debug = true\n", 1, "'key: value' lines"),
        ("a: &a [*a]\n", 1, "make it smaller"),
        pytest.param(ALIAS_BOMB, 1, "make it smaller", id="alias bomb"),
        pytest.param("- " * 3000, 1, "check its brackets", id="deep"),
    ],
)
def test_a_file_that_cannot_be_parsed_gives_line_cause_and_fix(write, text, line, words):
    path = write(text)
    with pytest.raises(ConfigError) as caught:
        load(path)
    (fault,) = caught.value.faults
    assert str(fault).startswith(f"{path}:{line}: ")
    assert words in fault.message


def test_a_file_that_is_missing_or_huge_is_refused(write, tmp_path):
    with pytest.raises(ConfigError, match=r"absent: cannot read the file: .*; check the path"):
        load(tmp_path / "absent")
    with pytest.raises(ConfigError, match="over 1 MiB"):
        load(write("#" * (MAX_FILE_BYTES + 1)))


def test_the_list_of_faults_is_bounded(write):
    with pytest.raises(ConfigError) as caught:
        load(write("".join(f"key{n}: 1\n" for n in range(500))))
    assert len(caught.value.faults) == MAX_FAULTS


@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text(":-[]{}&*!|>'\"\\%#,? \n\t\0a1"))
def test_any_slip_gives_a_config_or_faults_with_lines(tmp_path_factory, at, cut, typed):
    data = (CLEAN[:at] + typed + CLEAN[at + cut :]).encode()
    try:
        Config.read(parse_document(data, tmp_path_factory.getbasetemp() / "config.yaml"))
    except ConfigError as error:
        assert all(fault.place.line for fault in error.faults)
