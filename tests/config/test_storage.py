from pathlib import Path

import pytest

from aismixer.config import DEFAULT_PATH
from aismixer.config.faults import ConfigError
from aismixer.config.load import load
from aismixer.config.one_key import configured_path
from aismixer.config.storage import default_state_dir


@pytest.fixture(autouse=True)
def outside_systemd(monkeypatch):
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)


def test_nothing_is_recorded_unless_asked_for(write):
    assert load(write("state_dir: somewhere")).config.archive is None


@pytest.mark.parametrize("text", ["archive: {}", "archive:\n  keep:\n  max_size:"])
def test_the_defaults(write, tmp_path, text):
    archive = load(write(text)).config.archive
    assert (archive.keep, archive.max_size) == (30 * 86_400, 2 * 10**9)
    assert archive.state_dir == tmp_path / "state"


@pytest.mark.parametrize("value", ["", "null", "\n  # keep: 7d", "true", "off", "30d"])
def test_an_archive_that_is_no_section_is_told_how_to_say_on_and_off(write, value):
    with pytest.raises(ConfigError, match=r":2: .*write 'archive: \{\}'.*or remove the line"):
        load(write(f"debug: false\narchive: {value}"))


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        ("1000000", 10**6),
        ("500MB", 500 * 10**6),
        ("500 mb", 500 * 10**6),
        ("2G", 2 * 10**9),
        ("1.5GiB", 3 << 29),
        ("1TB", 10**12),
    ],
)
def test_sizes(write, typed, size):
    assert load(write(f"archive:\n  max_size: {typed}")).config.archive.max_size == size


@pytest.mark.parametrize("typed", ["500", "0", "-1GB", "1,5GB", "2 gigs", "50%", "1e9", "9" * 30])
def test_a_bad_size_gets_examples(write, typed):
    with pytest.raises(ConfigError, match=r":2: max_size is .*like 500MB, 2GB"):
        load(write(f"archive:\n  max_size: {typed}"))


@pytest.mark.parametrize("typed", ["0", "-1d", "4w", "1y", "forever", "2GB", "36501d"])
def test_a_bad_time_to_keep_gets_examples(write, typed):
    with pytest.raises(ConfigError, match=r":2: keep is .*12h or 7d"):
        load(write(f"archive:\n  keep: {typed}"))


@pytest.mark.parametrize("key", ["state_dir", "id", "maxsize"])
def test_the_section_takes_no_other_keys(write, key):
    with pytest.raises(ConfigError, match=f"unknown key '{key}'"):
        load(write(f"archive: {{{key}: x}}"))


def test_the_config_overrules_systemd_which_overrules_the_default(write, tmp_path, monkeypatch):
    assert default_state_dir(DEFAULT_PATH.parent) == Path("/var/lib/aismixer")
    monkeypatch.setenv("STATE_DIRECTORY", "/srv/first:/srv/second")
    assert load(write("archive: {}")).config.archive.state_dir == Path("/srv/first")
    assert load(write("archive: {}\nstate_dir: own")).config.archive.state_dir == tmp_path / "own"


def test_the_folder_is_named_in_full_even_if_the_config_is_not(write, tmp_path, monkeypatch):
    monkeypatch.chdir(write("archive: {}").parent)
    assert load(Path("config.yaml")).config.archive.address == str(tmp_path / "state")


@pytest.mark.parametrize("rest", ["", "nonsense: 1", "forwarders: [{"])
def test_the_folder_can_be_read_from_a_broken_config(write, tmp_path, rest):
    assert configured_path(write(f"state_dir: own\n{rest}"), "state_dir") == tmp_path / "own"
    assert configured_path(write(rest), "state_dir") is None
