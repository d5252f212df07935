"""The least that Python can do: copy each datagram to two ports. Usage: IN OUT OUT"""

import socket
import sys


def copy(port, *targets):
    source = socket.socket(type=socket.SOCK_DGRAM)
    source.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    source.bind(("127.0.0.1", port))
    one, two = outs = [socket.socket(type=socket.SOCK_DGRAM) for _ in targets]
    for out, target in zip(outs, targets, strict=True):
        out.connect(("127.0.0.1", target))
    print("the baseline is running", flush=True)
    while True:
        data, _ = source.recvfrom(8192)
        one.send(data)
        two.send(data)


if __name__ == "__main__":
    copy(*map(int, sys.argv[1:]))
