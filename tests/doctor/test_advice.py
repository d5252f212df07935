import pytest

from aismixer.doctor.service import about_row
from aismixer.health import drop_reasons, reasons
from aismixer.health.condition import State
from aismixer.health.drops import Drop
from aismixer.health.report import Row


@pytest.mark.parametrize(
    ("role", "state", "reason", "words", "fix"),
    [
        (
            "input",
            State.RECEIVING,
            drop_reasons.flooded(900, [Drop.NOT_AIS]),
            "flooded: 900 a second are dropped: not AIS",
            "allow_from",
        ),
        (
            "forwarder",
            State.SENDING,
            reasons.secure_session(reasons.lossy_link(3, 9)),
            "the link is losing packets: 3 of the last 9",
            "link",
        ),
    ],
)
def test_what_is_up_but_loses_messages_gets_a_note(role, state, reason, words, fix):
    condition = {"state": state, "code": reason.code, "reason": reason.text, "fix": reason.fix}
    row = Row(name="udp:a", kind="udp", address="", age=0, last_outage=None, **condition)
    (finding,) = about_row(role, row)
    assert (finding.level, words in finding.text, fix in finding.fix) == ("note", True, True)
