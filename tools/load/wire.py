"""Two network namespaces and the link between them, whose bytes the kernel counts. Needs root."""

import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tools.load.namespaces import entered

_ETHERNET_HEADER = 14


class End:
    """A namespace that lasts until its holder's input is closed, as it is when we end."""

    def __init__(self, ip, holder):
        self.ip, self.pid = ip, holder.pid
        holder.stdin.write(b"\n")
        if not holder.stdout.readline():
            raise SystemExit("making network namespaces needs root")

    def entered(self):
        return entered(Path(f"/proc/{self.pid}/ns/net"))

    def run(self, *commands):
        with self.entered():
            for command in commands:
                subprocess.run(command.split(), check=True)

    def limit(self, kilobits, queue_seconds):
        """Send no faster than this, through a queue that holds so many seconds of traffic."""
        rule = f"tbf rate {kilobits}kbit burst 2k latency {queue_seconds}s"
        self.run(f"tc qdisc replace dev eth0 root {rule}")

    def ip_bytes(self):
        """All that has gone either way, from each packet's IP header on."""
        figures = Path(f"/proc/{self.pid}/net/dev").read_text().split("eth0:")[1].split()
        bytes_in, packets_in, bytes_out, packets_out = (int(figures[n]) for n in (0, 1, 8, 9))
        return bytes_in + bytes_out - _ETHERNET_HEADER * (packets_in + packets_out)


@contextmanager
def wire():
    """Gives the two ends. Nothing crosses but IPv4, in packets of 1,500 bytes at most."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with ExitStack() as stack:
        near, far = (
            End(ip, stack.enter_context(subprocess.Popen(["unshare", "--net", "cat"], **pipes)))
            for ip in ("198.18.0.1", "198.18.0.2")
        )
        near.run(f"ip link add name eth0 type veth peer name eth0 netns {far.pid}")
        for end in (near, far):
            end.run(
                "ip link set lo up",
                # With no ARP, an interface sends each frame to its own address.
                "ip link set eth0 address 02:00:00:00:00:01 arp off addrgenmode none",
                # Otherwise many segments would cross, and be counted, under one header.
                "ip link set eth0 gso_max_segs 1 up",
                f"ip address add {end.ip}/32 dev eth0",
                # This is Debian's usual congestion control, whatever this machine prefers.
                "ip route add default dev eth0 congctl cubic",
            )
        yield near, far
