"""HAProxy in TCP mode, which gives stations only to the hubs whose `/readyz` answers 200."""

from collections.abc import Iterable

from tools.drill.network import Host
from tools.drill.programs import Program
from tools.drill.sandbox import FOLDER
from tools.drill.uplink.site import UPLINK_PORT

BALANCER = Host("balancer", 10)
PAGE_PORT = 8080
_CONFIG = f"""\
global
    maxconn 100
    log stdout format raw local0
listen uplinks
    mode tcp
    log global
    bind :{UPLINK_PORT}
    balance leastconn
    timeout connect 2s
    timeout client 90s
    timeout server 90s
    option redispatch
    option httpchk GET /readyz
    default-server check port {PAGE_PORT} inter 1s fall 2 rise 2 on-marked-down shutdown-sessions
"""


def new_balancer(hubs: Iterable[Host]) -> Program:
    servers = "".join(f"    server {hub.name} {hub.ip}:{UPLINK_PORT}\n" for hub in hubs)
    (config := FOLDER / "haproxy.cfg").write_text(_CONFIG + servers)
    return Program(BALANCER.name, BALANCER, ["haproxy", "-db", "-f", config])
