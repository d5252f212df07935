import pytest

from aismixer.actions.local import LocalActions
from aismixer.actions.mixer_link import MixerLink, ReloadRefused

CONFIG = "# Mine.\nudp_inputs: [{listen_ip: 127.0.0.1, listen_port: 17001}]\n"


class Box:
    """A folder of settings, and the actions on it."""

    def __init__(self, folder, clock):
        self.folder, self.config = folder, folder / "config.yaml"
        self.put("config.yaml", CONFIG)
        self.actions = LocalActions(self.config, clock)

    def put(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def save(self, more, **secrets):
        """Saves the first config, with further lines."""
        return self.actions.save(f"{CONFIG}{more}\n", self.actions.settings().digest, secrets)

    def undo(self):
        return self.actions.undo(self.actions.settings().digest)

    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        named = {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}
        return {name: data for name, data in named.items() if not name.startswith("admin/")}


@pytest.fixture
def box(tmp_path, clock):
    return Box(tmp_path / "box", clock)


@pytest.fixture
def other_box(tmp_path, clock):
    return Box(tmp_path / "other", clock)


@pytest.fixture
def refusing_mixer(monkeypatch):
    """refusing_mixer(meanwhile) has every reload call `meanwhile`, and then be refused."""

    def start(meanwhile=lambda: None):
        def reload(*_):
            meanwhile()
            raise ReloadRefused("the port is taken")

        monkeypatch.setattr(MixerLink, "reload", reload)

    return start
