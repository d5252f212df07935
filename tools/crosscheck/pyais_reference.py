"""Runs pyais, and puts what it gives into our JSON form. The quirks are those of pyais 3.3."""

from importlib.util import find_spec

from tools.crosscheck.comparison import ABSENT, Quirk
from tools.crosscheck.nulls import with_nulls

NAME = "pyais"

_OUR_NAMES = {
    "msg_type": "type",
    "ship_type": "shiptype",
    "reserved_1": "regional",
    **{f"mmsiseq{ordinal}": f"seqno{ordinal}" for ordinal in range(1, 5)},
}
_CLASS_B_NAMES = {"reserved_1": "reserved", "reserved_2": "regional"}
_OUR_NAMES_BY_TYPE = {18: _CLASS_B_NAMES, 19: _CLASS_B_NAMES, 23: {"station_type": "stationtype"}}
_RETYPED = {
    "dte": int,
    **dict.fromkeys(("dimension_additional_data", "charted_status", "auth"), bool),
}
_BEFORE_DATA = {"type", "repeat", "mmsi", "seqno", "dest_mmsi", "retransmit", "dac", "fid"}
_DATA_STARTS = {6: 88, 8: 56, 17: 80, 25: 40, 26: 40}

_TYPES_WITH_TEXT = (5, 12, 14, 19, 21, 24)
_TEXTS = "callsign shipname destination name vendorid text"


def _is_merged_code(difference):
    """pyais has one value for each group of codes that it takes to be reserved."""
    _, field, ours, theirs = difference
    match field:
        case "shiptype" if ours in range(20, 100) and ours not in (38, 39):
            return ours % 10 > 5 and theirs == (56 if ours == 57 else ours // 10 * 10 + 5)
        case "shiptype":
            return ours is not None and not theirs
        case "epfd":
            return ours in range(9, 15) and theirs is None
        case "aid_type":
            return ours in range(32, 128) and theirs is None
        case "stationtype":
            return ours in range(7, 16) and theirs == (6 if ours < 10 else 1)
        case "station_type":
            return (ours, theirs) == (7, 6)
        case "interval":
            return ours in range(12, 16) and theirs == 11
    return False


def _is_read_past_the_padding(difference):
    before, padding, _ = (difference.theirs or "").partition("@")
    return padding and before.strip() == (difference.ours or "").strip()


def _is_joined_without_padding(difference):
    ours, theirs = ((name or "").replace(" ", "") for name in (difference.ours, difference.theirs))
    return difference.message.length > 272 and theirs.startswith(ours)


def _has_a_partial_character(difference):
    return (difference.theirs or "")[:-1].strip() == (difference.ours or "").strip()


def _is_a_partial_field(difference):
    message, field, ours, _ = difference
    ends = {"mmsi2": 140, "offset2": 82, "offset3": 112, "offset4": 142, "app_id": 86}
    return ours == ABSENT and message.length < ends.get(field, 0)


QUIRKS = (
    Quirk("merges reserved codes", range(1, 29), "", _is_merged_code),
    Quirk(
        "reads a position as unsigned",
        (17,),
        "lon lat",
        lambda d: d.theirs is None and d.ours < 0,
    ),
    Quirk("reads text past an @", _TYPES_WITH_TEXT, _TEXTS, _is_read_past_the_padding),
    Quirk(
        "strips leading spaces",
        _TYPES_WITH_TEXT,
        _TEXTS,
        lambda d: d.ours and d.ours.lstrip() == d.theirs,
    ),
    Quirk(
        "makes a character of too few bits",
        (5, 12, 14, 21),
        "shipname destination name text",
        _has_a_partial_character,
    ),
    Quirk("trims a name before it adds the extension", (21,), "name", _is_joined_without_padding),
    Quirk("makes a field of too few bits", (15, 16, 20, 25), "", _is_a_partial_field),
    Quirk("cuts data at the longest legal length", (25,), "data", lambda d: d.message.length > 168),
)


def is_installed():
    return find_spec(NAME) is not None


def decode_all(messages):
    """The fields of each message, or None for one that pyais refuses."""
    import pyais
    from pyais.exceptions import AISBaseException

    for message in messages:
        try:
            decoded = pyais.decode(*message.sentences())
        except AISBaseException:
            yield None
        else:
            report = decoded.asdict(enum_as_int=True, ignore_spare=False)
            yield with_nulls(_translate(report, message))


def _translate(report, message):
    names = _OUR_NAMES | _OUR_NAMES_BY_TYPE.get(message.type, {})
    fields = {
        names.get(name, name): _RETYPED[name](value) if name in _RETYPED else value
        for name, value in report.items()
        if value is not None and not name.startswith(("spare", "empty"))
    }
    if message.type in (6, 8) and "data" not in fields:  # It knows the application.
        return {name: value for name, value in fields.items() if name in _BEFORE_DATA}
    if "data" in fields:
        _translate_data(fields, message)
    if "turn" in fields:
        fields["fast_turn"] = {-127: "left", 127: "right"}.get(fields["turn"])
        if fields["turn"] in (-128, -127, 127):
            fields["turn"] = None
    if "year" in fields:
        parts = [fields.pop(name) for name in ("year", "month", "day", "hour", "minute", "second")]
        fields["timestamp"] = "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z".format(*parts)
    if "minute" in fields:
        parts = [fields.pop(name) for name in ("month", "day", "hour", "minute")]
        fields["eta"] = "{:02}-{:02}T{:02}:{:02}Z".format(*parts)
    if "full_name" in fields:
        fields["name"] = fields.pop("full_name")
        fields.pop("name_ext", None)
    if "partno" in fields:
        fields["part"] = "AB"[fields.pop("partno")]
        if fields["part"] == "B" and report["spare_1"]:  # It takes `epfd` for spare bits.
            fields["epfd"] = report["spare_1"][0] >> 4
    if message.type in (17, 22, 23):
        _minutes_to_degrees(fields)
    return fields


def _minutes_to_degrees(fields):
    for name in fields:
        if name.endswith(("lon", "lat")):
            fields[name] = round(fields[name] / 60, 6)


def _translate_data(fields, message):
    """pyais gives whole bytes, so the number of bits has to come from the message's length."""
    bits = "".join(f"{byte:08b}" for byte in fields["data"])
    start = _DATA_STARTS[message.type] + 30 * fields.get("addressed", False)
    if fields.get("structured"):
        start += 16
        fields["dac"], fields["fid"] = divmod(fields["app_id"], 64)
    elif "app_id" in fields:  # It takes one from an addressed type 26 that has none.
        bits = f"{fields.pop('app_id'):016b}{bits}"
    bits = bits[: message.length - start]
    if message.type == 26:  # It finds the radio status only in a message of the greatest length.
        if "radio" not in fields:
            fields["radio"] = int(bits[-20:], 2)
        bits = bits[: message.length - start - 20]
    octets = (bits[at : at + 8].ljust(8, "0") for at in range(0, len(bits), 8))
    fields["data"] = f"{len(bits)}:{bytes(int(octet, 2) for octet in octets).hex()}"
