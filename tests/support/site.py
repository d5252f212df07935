"""A mixer in a test's own network, with no privileges, as the packaged service has none."""

from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from tests.support.ais import number_of, numbered
from tests.support.mixer import CONTROL, MixerProcess
from tests.support.net import Sink, wait_for
from tests.support.process import Process, command

_UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


class Site(MixerProcess):
    """A mixer with the UDP inputs that a test gives it, and a forwarder to `out`."""

    def __init__(self, folder, out):
        self.path, self.socket, self.out = Path(folder, "config.yaml"), Path(folder, "c"), out
        self._numbers = count()

    def configure(self, *inputs):
        entries = ", ".join(f"{{{each}}}" for each in inputs)
        self.path.write_text(
            f"{CONTROL}station_id: null\nudp_inputs: [{entries}]\n"
            f"forwarders: [{{host: 127.0.0.1, port: {self.out.port}}}]\n"
        )
        return self

    def hears(self, far, to, port=60002):
        """Keep sending new sentences, until one of them is relayed."""
        sent = set()

        def relayed():
            sent.add(self.offer(far, to, port))
            return sent & self.relayed()

        wait_for(relayed, lambda: f"{to}:\n{self.process.log}")

    def offer(self, far, to, port=60002, **options):
        """Send one new sentence, and give its number."""
        number = next(self._numbers)
        far.send(numbered(number), to, port, **options)
        return number

    def relayed(self):
        return set(map(number_of, self.out.got))


@contextmanager
def running_site(folder, *inputs):
    with closing(Sink()) as out:
        site = Site(folder, out).configure(*inputs)
        argv = [*_UNPRIVILEGED, *command("run", "--config", site.path)]
        site.process = Process(argv, Path(folder, "log"))
        try:
            site.process.wait_for_log("is running")
            yield site
        finally:
            status = site.process.stop()
        assert status == 0, site.process.log
