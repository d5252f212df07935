import pytest

from aismixer.config.faults import ConfigError
from aismixer.config.load import load

LISTED = 'udp_alias_map:\n- {ip: 127.0.0.2, id: 007}\n- {ip: "0::1", id: Förde}\n'


@pytest.mark.parametrize(
    "text",
    [
        LISTED,
        LISTED.replace("\n", "\r\n").encode("utf-16"),
        LISTED + "- {ip: 127.0.0.2, id: 007}\n",
        '127.0.0.2: 007\n"::1": Förde\n',
        '"::ffff:127.0.0.2": 007\n::1: Förde\n',
    ],
    ids=range(5),
)
def test_both_forms_are_read_from_beside_the_config(write, text):
    write(text, "etc/maps/names.yaml")
    setup = load(write("udp_alias_map_file: maps/names.yaml", "etc/config.yaml"))
    assert setup.aliases == {"127.0.0.2": "007", "::1": "Förde"}


@pytest.mark.parametrize("text", ["", "udp_alias_map:\n#- {ip: 127.0.0.2, id: a}\n"])
def test_a_map_may_be_empty(write, text):
    write(text, "udp_alias_map.yaml")
    assert load(write("")).aliases == {}


@pytest.mark.parametrize(("text", "warned"), [("", False), ("udp_alias_map_file: a.yaml", True)])
def test_a_missing_map_is_a_warning_only_if_it_was_named(write, text, warned):
    warnings = load(write(text)).warnings
    assert any("does not exist" in warning.message for warning in warnings) == warned


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (LISTED + "- {ip: 127.0.0.2, id: b}\n", "4: 127.0.0.2 is already named '007'"),
        (LISTED + "- {ip: 127.0.0.3}\n", "4: this entry of udp_alias_map needs 'id'"),
        (LISTED.replace("_map", "es"), "1: unknown key .* did you mean 'udp_alias_map'"),
        ("127.0.0.2: a\nroof: 127.0.0.3\n", "2: the key is 'roof', but must be an IP address"),
        ("127.0.0.2:\n", "1: 127.0.0.2 is empty, but must be a name"),
    ],
)
def test_a_fault_is_placed_in_the_map(write, text, fault):
    write(text, "udp_alias_map.yaml")
    with pytest.raises(ConfigError, match=rf"udp_alias_map\.yaml:{fault}"):
        load(write(""))
