"""Made-up captures, and a way to mix them without a process."""

from contextlib import ExitStack, closing
from datetime import UTC, datetime

from aismixer.captures.mixing import ROUTES, Mix
from aismixer.captures.reader import CaptureFile
from aismixer.captures.settings import read_settings
from aismixer.demo.messages import static_report
from aismixer.nmea.tag_writer import tag_block
from aismixer.runtime.planning import make_plan
from tests.support.ais import number_of, numbered, other_nmea

T = 1_700_000_000  # 2023-11-14T22:13:20Z


def single(number):
    return numbered(number).strip()


def tagged(time, line, more=""):
    """A line with a TAG `c`. A number stands for the single sentence with that number."""
    return tag_block(f"c:{time}{more}").encode() + (single(line) if type(line) is int else line)


def rmc(time, status="A"):
    fields = f"GPRMC,%H%M%S.00,{status},5430.0,N,01015.0,E,5.0,90.0,%d%m%y,,,A"
    return other_nmea(datetime.fromtimestamp(time, UTC).strftime(fields))


def fragments(name="MARY", mmsi=211000001, sequence=1):
    return [line.strip() for line in static_report(mmsi, name, "KIEL", 0).sentences("A", sequence)]


def mixed(folder, *captures):
    """The Mix and the messages of captures, each of which is a list of lines."""
    with ExitStack() as stack:
        files = []
        for number, lines in enumerate(captures):
            path = folder / f"{number}.nmea"
            path.write_bytes(b"\n".join(lines))
            files.append(stack.enter_context(closing(CaptureFile(str(path)))))
        mix = Mix(files, make_plan(read_settings(None), ROUTES))
        return mix, list(mix.messages())


def numbers(messages):
    return [number_of(message.sentences[0].encode()) for message in messages]
