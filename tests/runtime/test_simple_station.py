"""What is not configured is not imported."""

import subprocess
import sys

from tests.support.net import PATIENCE, free_port
from tests.support.process import environment

LIST_MODULES_ONCE_RUNNING = """
import logging, os, sys
from aismixer.cli.main import main

class Lister(logging.Handler):
    def emit(self, record):
        if "is running" in record.getMessage():
            print(*sys.modules, flush=True)
            os._exit(0)

logging.getLogger("aismixer.runtime").addHandler(Lister())
main(["run", "--config", sys.argv[1]])
"""
OPTIONAL = {
    *(
        "aiohttp",
        "cryptography",
        "ctypes",
        "paho",
        "prometheus_client",
        "redis",
        "serial",
        "sqlite3",
    ),
    *("aismixer.ais.tables", "aismixer.captures", "aismixer.cluster", "aismixer.control.server"),
    *("aismixer.core.guarded_assembler", "aismixer.core.json_form", "aismixer.health.history"),
    *("aismixer.net.multicast", "aismixer.net.tls", "aismixer.storage", "aismixer.web"),
}


def test_a_plain_relay_imports_no_optional_feature(write):
    config = write(f"""
        engine: python
        udp_inputs: [{{listen_ip: 127.0.0.1, listen_port: {free_port()}}}]
        forwarders: [{{host: 127.0.0.1, port: {free_port()}}}]
    """)
    argv = [sys.executable, "-c", LIST_MODULES_ONCE_RUNNING, config]
    imported = subprocess.check_output(argv, text=True, env=environment(), timeout=PATIENCE).split()
    assert "aismixer.ingress.udp" in imported
    assert OPTIONAL.intersection(imported) == set()
    assert [name for name in imported if "uplink" in name or "spool" in name] == []
