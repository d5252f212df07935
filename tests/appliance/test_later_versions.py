"""After a rollback, this version reads what a later one has stored."""

import json

from aismixer.appliance.joining import CardJoin
from aismixer.appliance.passwords import Passwords
from aismixer.appliance.store import Store
from aismixer.appliance.trial import Trial, TrialFile

LATER = {"added_later": [1]}


def test_fields_that_it_does_not_know_are_passed_over(tmp_path):
    assert Passwords.parse(json.dumps({"wifi": "salt"} | LATER)) == Passwords(wifi="salt")

    (settings := tmp_path / "current").mkdir()
    (settings / "join.json").write_text(
        json.dumps({"status": "JOINED", "uplink": {"a": "b"}} | LATER)
    )
    assert CardJoin.load(settings) == CardJoin("JOINED", uplink={"a": "b"})

    trial = {"old": {"hostname": "a"}, "new": {"hostname": "b"}, "asked_at": 1.5}
    (settings / "trial.json").write_text(json.dumps(trial | LATER))
    assert TrialFile(Store(tmp_path)).read() == Trial(**trial)
