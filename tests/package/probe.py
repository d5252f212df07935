#!/usr/bin/python3
"""Stands in for receivers and listeners. It uses nothing but the standard library.

relay FROM PORT   put sentences in at udp:HOST:PORT or a fake receiver, until one comes out of PORT
send FROM         put one sentence in there, and print what marks it
stream PORT FROM...  put numbered sentences in until SIGTERM, and say how many came out of PORT
receiver PATH     be a serial receiver: what is written to PATH.in can be read from PATH
listen PORT       take TCP connections, over IPv4 and IPv6
"""

import os
import secrets
import shutil
import signal
import socket
import sys
import threading
import time
import tty
from collections import Counter
from contextlib import suppress
from functools import reduce
from operator import xor
from pathlib import Path


def relay(source, port):
    mark = secrets.token_hex(6).upper()
    with socket.socket(type=socket.SOCK_DGRAM) as out:
        out.bind(("127.0.0.1", int(port)))
        out.settimeout(0.2)
        for attempt in range(150):
            put(source, sentence(mark, attempt))
            with suppress(TimeoutError):
                if mark.encode() in out.recv(2048):
                    return
    sys.exit(f"nothing from {source} came out of port {port}")


def send(source):
    mark = secrets.token_hex(6).upper()
    put(source, sentence(mark, 0))
    print(mark)


def stream(port, *sources):
    """It fails if a sentence is changed or repeated, or if a source does not flow at the end."""
    marks = {source: secrets.token_hex(6).upper() for source in sources}
    sent, got, is_ending = {source: [] for source in sources}, Counter(), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: is_ending.set())
    with socket.socket(type=socket.SOCK_DGRAM) as out:
        out.bind(("127.0.0.1", int(port)))
        out.setblocking(False)
        patience, is_flowing = 600, False
        while patience and not (is_ending.is_set() and is_flowing):
            patience -= is_ending.is_set()
            for source, lines in sent.items():
                lines.append(sentence(marks[source], len(lines)))
                put(source, lines[-1])
            time.sleep(0.1)
            with suppress(BlockingIOError):
                while True:
                    got[out.recv(2048).rpartition(b"\\")[2]] += 1
            is_flowing = all(got[lines[-1]] for lines in sent.values())
    for source, lines in sent.items():
        print(f"  from {source}, {sum(not got[line] for line in lines)} of {len(lines)} were lost")
    known = {line for lines in sent.values() for line in lines}
    ours = [
        line for line in got if line in known or any(m.encode() in line for m in marks.values())
    ]
    if not is_flowing or any(line not in known or got[line] > 1 for line in ours):
        sys.exit("a sentence was changed or repeated, or a source does not flow")


def sentence(mark, number):
    body = f"AIVDM,1,1,,A,1{mark}{number:015},0"
    return f"!{body}*{reduce(xor, body.encode()):02X}\r\n".encode()


def put(source, line):
    if source.startswith("udp:"):
        _, host, port = source.split(":")
        with socket.socket(type=socket.SOCK_DGRAM) as sock:
            sock.sendto(line, (host, int(port)))
    else:
        Path(f"{source}.in").write_bytes(line)


def receiver(path):
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    device = Path(os.ttyname(theirs))
    shutil.chown(device, group="dialout")
    device.chmod(0o660)
    Path(f"{path}.in").unlink(missing_ok=True)
    os.mkfifo(f"{path}.in")
    lines = os.open(f"{path}.in", os.O_RDWR)
    Path(path).symlink_to(device)
    while True:
        os.write(ours, os.read(lines, 4096))


def listen(port):
    server = socket.create_server(("::", int(port)), family=socket.AF_INET6, dualstack_ipv6=True)
    while True:
        server.accept()[0].close()


if __name__ == "__main__":
    verbs = {"relay": relay, "send": send, "stream": stream, "receiver": receiver, "listen": listen}
    verbs[sys.argv[1]](*sys.argv[2:])
