"""Runs gpsdecode, and puts what it prints into our JSON form. The quirks are those of gpsd 3.22."""

import json
import shutil
import subprocess

from tools.crosscheck.comparison import ABSENT, Quirk
from tools.crosscheck.messages import Message
from tools.crosscheck.nulls import with_nulls

NAME = "gpsdecode"

# gpsdecode prints nothing for a message that it refuses, so this one follows each of ours.
_SEPARATOR_MMSI = 1_012_345_678
_SEPARATOR = Message.from_bits(f"{10:06b}00{_SEPARATOR_MMSI:030b}{0:034b}")

_CORNERS = ("ne_lon", "ne_lat", "sw_lon", "sw_lat")
_BEFORE_DATA = {"class", "type", "repeat", "mmsi", "scaled", "seqno", "dest_mmsi", "retransmit"}


def _lacks_its_sign(difference):
    return bool(difference.theirs) and difference.ours == -difference.theirs


def _is_zero_filled(difference):
    """The spare bits that end a message may show at the top of the field that would come next."""
    message, field, ours, theirs = difference
    if (message.type, field) == (15, "mmsi2"):
        theirs %= 1 << 28
    elif message.type == 20 and field.startswith("offset"):
        theirs %= 1 << 6
    return ours == ABSENT and theirs == 0


def _differs_only_in_padding(difference):
    (width, ours), (their_width, theirs) = difference.ours.split(":"), difference.theirs.split(":")
    padding = -int(width) % 8
    return width == their_width and int(ours, 16) >> padding == int(theirs, 16) >> padding


def _is_rounded(difference):
    _, field, ours, theirs = difference
    if ours is None:  # Rounding brought it back into range.
        return abs(theirs) == (180 if field == "lon" else 90)
    return theirs is not None and abs(ours - theirs) <= 0.050001


QUIRKS = (
    Quirk("drops the sign of a turn to port", (1, 2, 3), "turn", _lacks_its_sign),
    Quirk("rounds a position to 0.1 degree", (17, 27), "lon lat", _is_rounded, confirms=True),
    Quirk("gives words for the status", (27,), "status", lambda d: isinstance(d.theirs, str)),
    Quirk(
        "reads the model and serial number as more of the vendor id",
        (24,),
        "vendorid",
        lambda d: d.ours == (d.theirs[:3].rstrip() or None),
    ),
    Quirk("adds the name from an earlier part A", (24,), "shipname", lambda d: d.ours == ABSENT),
    Quirk("gives 0 for the radio status", (26,), "radio", lambda d: d.theirs == 0),
    Quirk("pads data with the radio status", (26,), "data", _differs_only_in_padding),
    Quirk(
        "gives 0 for a field that is not there", (5, 7, 13, 15, 16, 20, 25, 26), "", _is_zero_filled
    ),
    Quirk(
        "makes a character of too few bits",
        (5,),
        "destination",
        lambda d: d.message.length < 422 and d.ours == (d.theirs[:-1].rstrip() or None),
    ),
)


def is_installed():
    return shutil.which(NAME) is not None


def decode_all(messages):
    """The fields of each message, or None for one that gpsdecode refuses."""
    sentences = (s for message in messages for m in (message, _SEPARATOR) for s in m.sentences())
    printed = subprocess.run(
        [NAME, "--split24"],
        input="".join(f"{sentence}\n" for sentence in sentences),
        capture_output=True,
        check=True,
        text=True,
    ).stdout
    fields = None
    for line in printed.splitlines():
        report = json.loads(line)
        if (report["type"], report["mmsi"]) == (_SEPARATOR.type, _SEPARATOR_MMSI):
            yield fields
            fields = None
        else:
            fields = with_nulls(_translate(report))


def _translate(report):
    # Our labels are our own words, so only their codes can be compared.
    fields = {k: v for k, v in report.items() if k != "device" and not k.endswith("_text")}
    if "dac" in fields and "data" not in fields:  # It knows the application, and has decoded it.
        return {k: v for k, v in fields.items() if k in {*_BEFORE_DATA, "dac", "fid"}}
    if "app_id" in fields and fields["structured"]:
        fields["dac"], fields["fid"] = divmod(fields["app_id"], 64)
    if "turn" in fields:
        fields["fast_turn"] = {"fastleft": "left", "fastright": "right"}.get(fields["turn"])
    if "ne_lon" in fields:  # It prints these numbers as strings.
        fields.update({corner: float(fields[corner]) for corner in _CORNERS})
    numbers = {"fast": 1022 if fields["type"] == 9 else 102.2, "high": 4094}
    for name in ("turn", "speed", "alt"):
        if isinstance(fields.get(name), str):
            fields[name] = numbers.get(fields[name])
    return fields
