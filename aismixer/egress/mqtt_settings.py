"""The keys of a forwarder with `type: mqtt`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Annotated

from aismixer.config import values
from aismixer.config.document import Node
from aismixer.config.endpoints import Dialling
from aismixer.config.faults import Fault, Faults, quoted
from aismixer.config.forwarders import ForwarderSettings
from aismixer.config.secrets import Certificates, SecretLine
from aismixer.egress.mqtt_topic import likely_typos


def _topic(node: Node) -> str:
    if isinstance(node.value, dict):
        node.refuse('YAML reads braces as a section; put the topic in quotes, like "{mmsi}"')
    return values.matching(r"[^+#]{1,512}", "a topic with no '+' or '#'")(node)


def _qos(node: Node) -> int:
    return int(values.matching("[01]", "0 (at most once) or 1 (at least once)")(node))


@dataclass(frozen=True, kw_only=True)
class MqttForwarder(ForwarderSettings, Dialling):
    """A forwarder with `type: mqtt`."""

    kind = "mqtt"
    protocol = "tcp"

    topic: Annotated[str, _topic] = "ais/nmea"
    qos: Annotated[int, _qos] = 0
    tls: bool = False
    username: Annotated[str, values.matching(r".{1,512}", "a user name")] | None = None
    password_file: SecretLine | None = field(default=None, repr=False)
    ca_file: Certificates | None = field(default=None, repr=False)

    def check(self, faults: Faults) -> None:
        super().check(faults)
        if self.password_file and not self.username:
            faults.add(self.place("password_file"), "password_file needs a username; add one")
        if self.ca_file and not self.tls:
            faults.add(self.place("ca_file"), "ca_file is of no use without TLS; add 'tls: true'")
        if "%" in (self.source_ip or ""):  # paho would bind it without its interface.
            message = "an mqtt forwarder cannot be given a link-local source_ip; remove it"
            faults.add(self.place("source_ip"), message)

    def warnings(self) -> Iterator[Fault]:
        """Stray braces are valid in a topic, so a misspelt placeholder cannot be refused."""
        for typed, meant in likely_typos(self.topic):
            message = f"{quoted(typed)} in this topic is no placeholder; did you mean '{meant}'?"
            yield Fault(self.place("topic"), message)
