"""A change is all or none, overwrites nobody's edit, and can be undone."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from aismixer.actions import changes
from aismixer.actions.local import LocalActions
from aismixer.actions.protocol import ActionFailed, ChangedMeanwhile, Rejected
from aismixer.system import key_files, replacing
from tests.support.ais import numbered
from tests.support.mixer import forwarders

HUB = "uplink_inputs: [{listen_ip: 127.0.0.1, listen_port: 17002}]"
KEY = "keys/aismixer_private.pem"


def login(name):
    return f"tcp_inputs: [{{host: 192.0.2.1, port: 1, greeting_file: keys/{name}.secret}}]"


def test_a_fault_is_given_at_its_line_and_changes_nothing(box):
    before = box.files()
    with pytest.raises(Rejected) as refusal:
        box.save(f"{HUB}\n{login('a')}\ndebug: maybe", a="hunter22")
    [problem] = refusal.value.problems
    assert (problem.file, problem.line) == ("config.yaml", 5)
    assert box.files() == before
    assert not box.actions.settings().can_undo


def test_a_check_writes_nothing(box):
    before = box.files()
    assert box.actions.check(f"{HUB}\n{login('a')}", {"a": "hunter22"})
    assert box.files() == before


def test_a_file_keeps_its_owner_and_mode_and_a_secret_is_private(box):
    box.config.chmod(0o604)
    if os.geteuid() == 0:
        os.chown(box.config, 1234, 5678)
    before = box.config.stat()
    box.save(login("a"), a="hunter22")
    after = box.config.stat()
    assert after.st_ino != before.st_ino
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100604, before.st_uid, before.st_gid)
    assert (box.folder / "keys/a.secret").stat().st_mode & 0o777 == 0o600


def test_a_config_that_is_a_link_stays_one(box, tmp_path):
    box.config.rename(tmp_path / "real.yaml")
    box.config.symlink_to(tmp_path / "real.yaml")
    box.save("debug: true")
    assert "debug: true" in (tmp_path / "real.yaml").read_text()


def test_a_disk_that_fills_up_changes_no_file(box, monkeypatch):
    box.save(login("a"), a="hunter22")
    before, synced = box.files(), []

    def fsync(descriptor):
        synced.append(descriptor)
        if len(synced) == 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(replacing.os, "fsync", fsync)
    with pytest.raises(ActionFailed, match="space"):
        box.save(login("b"), b="hunter33")
    assert box.files() == before


def test_an_edit_since_the_form_was_opened_is_not_overwritten(box):
    digest = box.actions.settings().digest
    box.put("config.yaml", "debug: true")
    with pytest.raises(ChangedMeanwhile):
        box.actions.save("{}", digest, {})
    assert box.config.read_text() == "debug: true"


def test_an_edit_during_the_check_is_not_overwritten(box, monkeypatch):
    def dry_run(*arguments, real=changes.dry_run):
        box.put("config.yaml", "debug: true")
        return real(*arguments)

    monkeypatch.setattr(changes, "dry_run", dry_run)
    with pytest.raises(ChangedMeanwhile):
        box.save("debug: false")
    assert box.config.read_text() == "debug: true"


def test_an_edit_during_a_refused_reload_is_not_overwritten(box, refusing_mixer):
    refusing_mixer(lambda: box.put("config.yaml", "debug: true"))
    with pytest.raises(ChangedMeanwhile):
        box.save("debug: false")
    assert box.config.read_text() == "debug: true"


def test_of_several_saves_from_one_version_only_one_is_taken(box):
    digest = box.actions.settings().digest
    with ThreadPoolExecutor(4) as pool:
        saves = [pool.submit(box.actions.save, f"station_id: s{n}", digest, {}) for n in range(4)]
    [winner] = [n for n, save in enumerate(saves) if save.exception() is None]
    assert box.config.read_text() == f"station_id: s{winner}"


def test_a_refused_change_takes_its_new_files_with_it(box, refusing_mixer):
    box.save(login("a"), a="hunter22")
    before = box.files()
    refusing_mixer()
    with pytest.raises(Rejected, match="the port is taken"):
        box.save(f"{HUB}\n{login('b')}", b="hunter33")
    assert box.files() == before
    assert box.actions.settings().can_undo


def test_a_real_mixer_takes_a_change_and_one_that_it_refuses_is_taken_back(mixer, sink, clock):
    out, taken = sink(), sink()
    text = mixer.configure().start().path.read_text() + forwarders(out=out)
    actions = LocalActions(mixer.path, clock)
    assert actions.save(text, actions.settings().digest, {}).not_applied is None
    good = actions.settings()
    with pytest.raises(Rejected, match="in use"):
        actions.save(good.text.replace(str(mixer.port), str(taken.port)), good.digest, {})
    assert actions.settings() == good
    assert not actions.report().reload_error
    mixer.deliver(numbered(1))
    assert numbered(1) in out.wait(1)[0]


def test_undo_brings_back_every_file_once(box):
    box.save(login("a"), a="hunter22")
    before = box.files()
    box.save(login("b"), b="hunter33")
    box.actions.save(box.config.read_text(), box.actions.settings().digest, {})  # No change.
    box.undo()
    assert box.files() == before
    with pytest.raises(ChangedMeanwhile):
        box.undo()


@pytest.mark.parametrize("name", ["config.yaml", "keys/a.secret", "admin/undo.json"])
def test_undo_is_refused_after_an_edit_by_hand(box, name):
    box.save(login("a"), a="hunter22")
    box.put(name, "{}")
    assert not box.actions.settings().can_undo
    with pytest.raises(ChangedMeanwhile):
        box.undo()


def test_secrets_do_not_pile_up_but_the_users_own_stay(box):
    box.put("keys/for-later.secret", "mine")
    for name in "abc":
        box.save(login(name), **{name: "hunter22", "stray": "hunter33"})
    assert sorted(box.files()) == ["config.yaml", "keys/c.secret", "keys/for-later.secret"]
    box.save(f"# {login('c')}")
    assert "keys/c.secret" in box.files()
    box.save("")
    assert sorted(box.files()) == ["config.yaml", "keys/for-later.secret"]


def test_a_key_is_made_when_it_is_needed_and_is_never_taken_back(box):
    box.save("debug: true")
    assert box.actions.settings().public_key is None
    box.save(HUB)
    key = box.actions.settings().public_key
    assert (box.folder / KEY).stat().st_mode & 0o777 == 0o600
    box.undo()
    assert box.actions.own_key() == key


def test_no_key_is_made_at_a_mistyped_path(box):
    mistyped = "private_key_file: keys/aismixer_privat.pem"
    with pytest.raises(Rejected, match="needs the machine's key"):
        box.save(f"{HUB}\n{mistyped}")
    box.save(mistyped)
    for needs_key in (box.actions.own_key, lambda: box.actions.invite("a", "192.0.2.1", 1)):
        with pytest.raises(ActionFailed, match=r"aismixer_privat\.pem"):
            needs_key()
    box.save(f"{mistyped}\ndebug: true")
    assert list(box.files()) == ["config.yaml"]


def test_a_link_that_appears_as_the_key_is_made_is_not_followed(box, tmp_path, monkeypatch):
    def generate(real=key_files.keys.generate):
        (box.folder / KEY).symlink_to(tmp_path / "victim")
        return real()

    monkeypatch.setattr(key_files.keys, "generate", generate)
    assert box.actions.own_key()
    assert not (tmp_path / "victim").exists()


def test_a_change_to_the_pages_own_section_comes_with_a_warning(box):
    def said(more):
        return " ".join(each.message for each in box.save(more).warnings)

    assert "set-up page" not in said("admin: {}")
    assert "set-up page" not in said("admin: {listen_port: 8443}")
    assert "listens on 127.0.0.1:9443" in said("admin: {listen_port: 9443}")
    assert "turned off" in said("")
