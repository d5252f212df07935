"""The forms for inputs, destinations and the station, and the presets that fill them in."""

from collections.abc import Mapping
from dataclasses import replace

from aismixer.admin.forms import Field, Form
from aismixer.config.editing import Plain, Value

_PRIVATE = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8"]


def _folded(*fields: Field) -> tuple[Field, ...]:
    return tuple(replace(field, is_folded=True) for field in fields)


_ID = Field("id", "Name", "A short name of your choice.")
_HOST = Field("host", "Host", "A host name or an IP address.", is_required=True)
_PORT = Field("port", "Port", kind="number", is_required=True)
_LISTEN = (
    Field("listen_port", "Port", kind="number", is_required=True),
    *_folded(
        Field("listen_ip", "Listen on", "0.0.0.0 is every IPv4 address.", is_required=True),
        Field("allow_from", "Allow from", "Addresses or networks. Empty allows everyone.", "list"),
    ),
)
_EXPECT = Field(
    "expect_within", "Fault after a silence of", "Such as 10m. Empty is never.", is_folded=True
)
_FORMAT = Field("format", "Format", "", "choice", "nmea", {"nmea": "NMEA", "json": "JSON"})
_LINES = _folded(
    _FORMAT,
    Field("tags", "Add the time and the source (TAG blocks)", kind="flag", default="true"),
    Field("pass_through", "Other sentences to relay", "Such as RMC, HDT, or * for all.", "list"),
)
_TLS = Field("tls", "Use TLS", kind="flag", default="false", is_folded=True)
_TO_HUB = (
    *(_ID, _HOST, _PORT),
    Field("station_id", "This station's name at the hub", is_required=True),
    Field("remote_public_key", "The hub's public key", is_required=True),
)
_MQTT = (
    *(_ID, _HOST, _PORT),
    Field("username", "User name", "If the broker asks for one."),
    Field("password_file", "Password", kind="secret"),
    *_folded(_TLS, _FORMAT, Field("topic", "Topic", "It may have {mmsi} and {type} in it.")),
)
_HTTP = (
    _ID,
    Field("url", "URL", is_required=True),
    Field("token_file", "Token", "If the service has given you one.", "secret"),
    *_folded(_FORMAT),
)
_BY_TYPE: dict[str, tuple[Field, ...]] = {
    "udp": (_ID, _HOST, _PORT, *_LINES),
    "tcp": (_ID, _HOST, _PORT, _TLS, *_LINES),
    "tcp_server": (_ID, *_LISTEN, *_LINES),
    "mqtt": _MQTT,
    "http": _HTTP,
    "uplink": _TO_HUB,
    "udpsec": _TO_HUB,
}
_BAUD_RATES = {"auto": "Find it", **{rate: rate for rate in ("4800", "9600", "38400", "115200")}}

STATION = Form(
    "This station",
    "The antenna's position centres the map, and gives your range. All of this may stay empty.",
    None,
    (
        Field("station_id", "Station name", "It labels the messages that go out.", when_empty=""),
        Field(
            "position.lat", "Latitude", "In degrees, such as 54.32. South is negative.", "number"
        ),
        Field(
            "position.lon", "Longitude", "In degrees, such as 10.13. West is negative.", "number"
        ),
    ),
)
SERIAL = Form(
    "Serial receiver",
    "A dAISy or an em-trak on USB needs no setting. Name any other receiver here.",
    None,
    (
        Field("feeder.input.port", "Port", "Such as /dev/ttyUSB0. Empty is none."),
        Field("feeder.input.baudrate", "Baud rate", "", "choice", "auto", _BAUD_RATES),
    ),
)
_USES = {"always": "Always", "if_plugged_in": "If one is plugged in", "never": "Never"}
SDR = Form(
    "RTL-SDR dongle",
    "A USB radio dongle, which the program rtl-ais decodes on this box.",
    None,
    (
        Field(
            "sdr.use",
            "Use a dongle",
            "With Always, a missing dongle is a fault.",
            "choice",
            choices=_USES,
            is_required=True,
        ),
        Field("sdr.gain", "Gain", "In dB, from 0 to 50. Empty is automatic.", "number"),
        Field("sdr.ppm", "Frequency correction", "In ppm, such as -12. Empty is none.", "number"),
        Field("sdr.serial", "Serial number", "Needed only if several dongles are attached."),
    ),
)
RECEIVERS = {"serial": SERIAL, "sdr": SDR}
SECTIONS = {"station": STATION, **RECEIVERS}


def _aggregator(
    title: str, host: str, sign_up: str, *, has_tcp: bool = False, **more: Value
) -> Form:
    port = replace(_PORT, help=f"The port that {title} has given you.")
    other_host = replace(_HOST, help="Change it only if they have given you another.")
    protocol = Field("type", "Protocol", "", "choice", "udp", {"udp": "UDP", "tcp": "TCP"})
    return Form(
        title,
        f"Sign up at {sign_up}, and they give you a port.",
        "forwarders",
        (port, *_folded(other_host, *[protocol] * has_tcp)),
        {"id": title.lower().replace(" ", ""), "host": host, "tags": False, **more},
    )


def _listening(port: int, **more: Value) -> dict[str, Value]:
    return {**more, "listen_ip": "0.0.0.0", "listen_port": port, "allow_from": _PRIVATE}


def _destination(title: str, about: str, kind: str, **given: Value) -> Form:
    given["type"] = None if kind == "udp" else kind
    return Form(title, about, "forwarders", _BY_TYPE[kind], given)


AGGREGATORS = {
    "aishub": _aggregator("AISHub", "data.aishub.net", "aishub.net/join-us", own_ship="as_vdm"),
    "marinetraffic": _aggregator(
        "MarineTraffic", "5.9.207.224", "marinetraffic.com/en/join-us/cover-your-area", has_tcp=True
    ),
    "vesselfinder": _aggregator(
        "VesselFinder",
        "ais.vesselfinder.com",
        "stations.vesselfinder.com/become-partner",
        has_tcp=True,
    ),
    "myshiptracking": _aggregator(
        "MyShipTracking",
        "178.162.215.175",
        "myshiptracking.com/help-center/contributors/add-your-station",
        has_tcp=True,
    ),
    "aisfriends": _aggregator("AIS Friends", "ais.aisfriends.com", "aisfriends.com/register"),
}
DESTINATIONS = {
    "plotter": Form(
        "Chart plotter",
        "In the plotter or in OpenCPN, add a TCP connection to this box and this port.",
        "forwarders",
        _LISTEN,
        {
            **_listening(10110, id="plotter", type="tcp_server"),
            "tags": False,
            "pass_through": ["*"],
        },
    ),
    "mqtt": _destination(
        "MQTT", "Publish to a broker.", "mqtt", id="broker", port=1883, format="json"
    ),
    "udp": _destination("By UDP", "Send to any host and port.", "udp", id="feed", tags=False),
    "tcp": _destination("By TCP", "Connect to any host and port.", "tcp", id="feed", tags=False),
    "http": _destination(
        "By HTTP", "Post batches to a web service.", "http", id="web", format="json"
    ),
}
INPUTS = {
    "udp-in": Form(
        "Receiver that sends UDP",
        "Set the receiver, or a decoder such as AIS-catcher, to send to this box and this port.",
        "udp_inputs",
        (_ID, *_LISTEN, _EXPECT),
        _listening(17779, id="receiver"),
    ),
    "tcp-in": Form(
        "Receiver with a TCP server",
        "This box connects to the receiver, as most Ethernet and Wi-Fi models expect.",
        "tcp_inputs",
        (_ID, _HOST, _PORT, _EXPECT),
        {"id": "receiver"},
    ),
    "hub": Form(
        "Be a hub",
        "Take uplinks from other stations. Your router must let this TCP port in.",
        "uplink_inputs",
        (_ID, *_LISTEN),
        {"id": "stations", "listen_ip": "0.0.0.0", "listen_port": 19999},
    ),
}
PRESETS = {**AGGREGATORS, **DESTINATIONS, **INPUTS}


def form_for(list_key: str, entry: Mapping[str, Plain]) -> Form:
    """The form that changes an entry of the config. The keys that it lacks are left as they are."""
    noun = "Destination" if list_key == "forwarders" else "Input"
    title = f"{noun} {entry.get('id') or ''}".strip()
    if list_key == "forwarders":
        fields = _BY_TYPE.get(str(entry.get("type") or "udp").lower(), (_ID,))
    elif list_key == "serial_inputs":
        fields = (_ID, Field("port", "Port", is_required=True), _EXPECT)
    else:
        fields = (_ID, *((_HOST, _PORT) if "host" in entry else _LISTEN), _EXPECT)
    return Form(title, "", list_key, fields)
