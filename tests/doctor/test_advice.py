import pytest

from aismixer.doctor.service import _about


@pytest.mark.parametrize(
    ("group", "state", "reason", "mend"),
    [
        ("inputs", "receiving", "flooded: 900 a second are dropped as not_ais", "allow_from"),
        ("destinations", "sending", "the link is losing packets: 3 of the last 9", "link"),
    ],
)
def test_what_is_up_but_loses_messages_gets_a_note(group, state, reason, mend):
    row = {"name": "udp:a", "kind": "udp", "state": state, "reason": reason, "drops": {}}
    (finding,) = _about(group, row)
    assert (finding.level, reason in finding.text, mend in finding.mend) == ("note", True, True)
